from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from apps.projects.models import Project
from apps.projects.validation import MAX_SECRET_LENGTH, SETTINGS, secret_fields

if TYPE_CHECKING:
    ProjectModelForm = forms.ModelForm[Project]
else:
    ProjectModelForm = forms.ModelForm


@contextmanager
def errors_of(field: str, *kinds: type[Exception]) -> Iterator[None]:
    """Reports a `ValidationError`, or an error of these kinds, as a `ValidationError` of this field."""
    try:
        yield
    except forms.ValidationError as error:
        raise forms.ValidationError({field: error}) from None
    except kinds as error:
        raise forms.ValidationError({field: str(error)}) from None


@contextmanager
def errors_as_messages(request: HttpRequest, *kinds: type[Exception]) -> Iterator[None]:
    """An error of these kinds ends the block, and the next page shows it."""
    try:
        yield
    except kinds as error:
        messages.error(request, str(error))


class NewProjectForm(ProjectModelForm):
    class Meta:
        model = Project
        fields = ["name", "kind", "domain"]
        widgets = {
            "name": forms.TextInput({"autofocus": True}),
            "kind": forms.RadioSelect,
            "domain": forms.Textarea({"rows": 3}),
        }
        help_texts = {
            "domain": "Its purpose in a sentence or two, such as “Answers questions about orders and returns "
            "for a shoe shop”. A judge model reads this.",
            "pass_mark": "The mark to reach, for sets that are judged by their mean score. A set of "
            "questions passes when 90% of them pass, unless you give it other criteria.",
        }


class ProjectSettingsForm(NewProjectForm):
    class Meta(NewProjectForm.Meta):
        fields = SETTINGS
        widgets = {**NewProjectForm.Meta.widgets, "name": forms.TextInput}


class SecretField(forms.CharField):
    """Shown again only in the answer to the POST that carried it, so its view must be `never_cache`."""

    def __init__(self, **options: Any) -> None:
        widget = forms.PasswordInput(
            {"autocomplete": "new-password", "spellcheck": "false"}, render_value=True
        )
        super().__init__(**{"max_length": MAX_SECRET_LENGTH, "widget": widget, **options})


class SecretForm(forms.Form):
    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields = secret_fields() | {"value": SecretField()}
