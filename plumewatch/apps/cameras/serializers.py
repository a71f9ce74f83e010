from django.db.models import Value
from django.utils.translation import gettext as _
from rest_framework import serializers

from plumewatch.apps.cameras.models import sites_near
from plumewatch.vision.geometry.earth import Place
from plumewatch.web.api import PlaceField
from plumewatch.web.site_filter import scope_of


class NearbyPlace(PlaceField):
    def to_internal_value(self, data: str) -> Place:
        scope, place = scope_of(self.context["request"]), super().to_internal_value(data)
        if not (scope.is_whole or sites_near(scope, *map(Value, place)).exists()):
            raise serializers.ValidationError(_("That is over 40 km from your sites."))
        return place
