from dataclasses import fields
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from support_agent.importing.parsers import ExportError, ReadOptions
from support_agent.importing.selectors import has_pending_upload

MAX_UPLOAD_MEGABYTES = 200
AUTO_DETECT_CHOICE = ("", "As the file shows")
DATE_ORDER_CHOICES = [AUTO_DETECT_CHOICE, ("dmy", "Day first"), ("mdy", "Month first")]
DECIMAL_MARK_CHOICES = [AUTO_DETECT_CHOICE, (".", "Point: 12.50"), (",", "Comma: 12,50")]


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Order export",
        help_text=f"CSV or xlsx, up to {MAX_UPLOAD_MEGABYTES} MB. It is deleted as soon as it has been read.",
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"}),
    )
    date_order = forms.ChoiceField(required=False, choices=DATE_ORDER_CHOICES)
    decimal_mark = forms.ChoiceField(required=False, choices=DECIMAL_MARK_CHOICES)
    time_zone = forms.CharField(required=False, max_length=64, help_text="Such as Europe/Berlin. Default: UTC.")
    currency = forms.CharField(required=False, max_length=3, help_text="Such as EUR, if the file names none.")
    encoding = forms.CharField(required=False, max_length=32, help_text="Such as cp1252. Default: UTF-8.")

    @property
    def options(self) -> ReadOptions:
        return ReadOptions.from_mapping(self.cleaned_data)

    def clean_file(self) -> UploadedFile[bytes]:
        file: UploadedFile[bytes] = self.cleaned_data["file"]
        if (file.size or 0) > MAX_UPLOAD_MEGABYTES * 1024 * 1024:
            raise forms.ValidationError(f"The file is larger than {MAX_UPLOAD_MEGABYTES} MB. Export a shorter period.")
        return file

    def clean(self) -> dict[str, Any]:
        if has_pending_upload():
            raise forms.ValidationError("Another import is running. Wait for it to finish.")
        try:
            self.options.validate()
        except ExportError as error:
            raise forms.ValidationError(replace_option_names(str(error))) from error
        return self.cleaned_data


def replace_option_names(message: str) -> str:
    """Rewrites the command-line options in a parser's `message`, such as --date-order, as form field names."""
    for option in fields(ReadOptions):
        message = message.replace(f"--{option.name.replace('_', '-')}", f"the option “{option.name.replace('_', ' ')}”")
    return message[:1].upper() + message[1:]
