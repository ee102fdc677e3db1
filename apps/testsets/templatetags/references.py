from django import template

from apps.judging.behaviours import explain_reference

register = template.Library()
register.filter(explain_reference)
