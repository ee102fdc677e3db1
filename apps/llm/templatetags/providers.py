from django import template

from apps.llm.models import Provider

register = template.Library()


@register.simple_tag(takes_context=True)
def first_provider(context: template.RequestContext) -> Provider | None:
    """The user's default, or else any provider of theirs."""
    return Provider.objects.filter(owner=context.request.user.pk).order_by("-is_default", "name").first()
