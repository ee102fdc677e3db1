from django import template
from django.contrib.auth.models import User

from apps.llm.models import Provider

register = template.Library()


@register.simple_tag
def first_provider(user: User) -> Provider | None:
    """The user's default, or else any provider of theirs."""
    return Provider.objects.filter(owner=user.pk).order_by("-is_default", "name").first()
