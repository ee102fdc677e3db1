from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("projects", "0002_sign_on_and_token_rights")]

    operations = [
        migrations.AddField(model_name="secret", name="sign_ins", field=models.JSONField(default=list)),
    ]
