from django.db import migrations, models


def update_saved_providers(apps, schema_editor):
    providers = apps.get_model("llm", "Provider").objects
    # An empty reply to a test is recorded as usage too, so only other work shows that a provider has worked.
    used = apps.get_model("llm", "Usage").objects.exclude(purpose="test").values("provider_id")
    providers.filter(models.Q(status="connected") | models.Q(pk__in=used)).update(has_connected=True)
    # 8 was the default for every kind, and it makes calls to Ollama time out. Other values were chosen.
    providers.filter(kind="self_hosted", concurrency=8).update(concurrency=1)


class Migration(migrations.Migration):
    dependencies = [("llm", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="provider", name="has_connected", field=models.BooleanField(default=False)
        ),
        migrations.RunPython(update_saved_providers, migrations.RunPython.noop),
    ]
