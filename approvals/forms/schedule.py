"""The fields that say when a schedule fires."""

from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals.models import Schedule


class TimingForm(forms.Form):
    name = forms.CharField(label=_("Name"), required=False, max_length=200)
    cron = forms.CharField(
        label=_("Starts at"),
        max_length=200,
        help_text=_("Minute, hour, day, month and weekday. 0 9 * * 1-5 is nine on each weekday."),
    )
    time_zone = forms.ChoiceField(
        label=_("Time zone"),
        choices=lambda: [(name, name) for name in sorted(available_timezones())],
    )
    last_day = forms.DateField(
        label=_("Last day"),
        required=False,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text=_("Leave it empty for no end."),
    )

    def __init__(self, data: Any, schedule: Schedule) -> None:
        self._ends_at, zone = schedule.ends_at, ZoneInfo(schedule.time_zone)
        shown: dict[str, Any] = {
            "name": schedule.name,
            "cron": schedule.cron,
            "time_zone": zone.key,
        }
        shown["last_day"] = schedule.ends_at and schedule.ends_at.astimezone(zone).date()
        super().__init__(data, initial=shown, prefix="timing")

    def clean_last_day(self) -> Any:
        if (day := self.cleaned_data["last_day"]) and not 2000 < day.year < 9000:
            raise forms.ValidationError(self.fields["last_day"].error_messages["invalid"])
        return day

    def values(self) -> dict[str, Any]:
        """A schedule's fields. An end that a program set to the minute stays as it is."""
        given = dict(self.cleaned_data)
        day, zone = given.pop("last_day"), ZoneInfo(given["time_zone"])
        end = day and datetime.combine(day, time(23, 59, 59), zone)
        return given | {"ends_at": end if "last_day" in self.changed_data else self._ends_at}
