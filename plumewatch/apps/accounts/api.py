from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts import services
from plumewatch.apps.accounts.models import Role, Token, User
from plumewatch.apps.accounts.permissions import AdminsOnly, person
from plumewatch.apps.cameras.models import Camera, Site
from plumewatch.web.api import valid
from plumewatch.web.site_filter import Visible


class UserSerializer(serializers.ModelSerializer[User]):
    class Meta:
        model = User
        fields = ["id", "username", "role", "is_active", "sites", "last_login"]
        read_only_fields = ["username", "sites", "last_login"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if self.instance == self.context["request"].user:
            raise serializers.ValidationError(
                _("Ask another admin to change your own account, so that one always remains.")
            )
        return attrs


class SitesSerializer(serializers.Serializer[Any]):
    sites = Visible(queryset=Site.objects.all(), many=True, default=list, help_text="Leave empty for all.")


class NewUserSerializer(SitesSerializer):
    name = serializers.CharField(max_length=150)
    role = serializers.ChoiceField(Role.choices)


class SecretSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    secret = serializers.CharField(help_text="A login link or a token. It cannot be shown again.")


class Users(mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet[User]):
    """People. They are never deleted, since the log names them. Disabling one ends their sessions, links and tokens."""

    queryset = User.objects.prefetch_related("sites")
    serializer_class = UserSerializer
    permission_classes = [AdminsOnly]

    def perform_update(self, serializer: Any) -> None:
        services.change_user(serializer.instance, **serializer.validated_data, by=person(self.request))

    @extend_schema(request=NewUserSerializer, responses={201: SecretSerializer})
    def create(self, request: Request) -> Response:
        """Add a person, and get the link with which they first sign in."""
        user = services.create_user(**valid(NewUserSerializer, request), by=person(request))
        return Response({"id": user.pk, "secret": services.login_link(user, self._address)}, status.HTTP_201_CREATED)

    @extend_schema(request=None, responses=SecretSerializer)
    @action(["POST"], detail=True)
    def link(self, request: Request, pk: str) -> Response:
        """A new login link, good once within 24 hours. Their earlier links stop working."""
        user = self.get_object()
        return Response({"id": user.pk, "secret": services.new_login_link(user, self._address, by=person(request))})

    @extend_schema(request=SitesSerializer)
    @action(["PUT"], detail=True)
    def sites(self, request: Request, pk: str) -> Response:
        """Limit anyone but an admin to some sites."""
        services.limit_to(self.get_object(), valid(SitesSerializer, request)["sites"], by=person(request))
        return Response(UserSerializer(self.get_object()).data)

    @action(["DELETE"], detail=True, url_path="two-step", url_name="two-step")
    def reset_two_step(self, request: Request, pk: str) -> Response:
        """For someone who has lost their authenticator app."""
        services.end_two_step(self.get_object(), by=person(request))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @property
    def _address(self) -> str:
        return self.request.build_absolute_uri("/")[:-1]


class TokenSerializer(serializers.ModelSerializer[Token]):
    class Meta:
        model = Token
        fields = ["id", "hint", "camera", "user", "created_at"]


class NewTokenSerializer(serializers.Serializer[Any]):
    camera = Visible(queryset=Camera.objects.all(), required=False)
    role = serializers.ChoiceField(Role.choices, required=False)
    user = Visible(queryset=User.objects.all(), required=False, help_text="With their role and sites.")


class Tokens(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[Token]):
    """Tokens that are in force. Deleting one revokes it."""

    queryset = Token.objects.filter(revoked_at=None)
    serializer_class = TokenSerializer
    permission_classes = [AdminsOnly]

    @extend_schema(request=NewTokenSerializer, responses={201: SecretSerializer})
    def create(self, request: Request) -> Response:
        token, secret = services.issue_token(**valid(NewTokenSerializer, request), by=person(request))
        return Response({"id": token.pk, "secret": secret}, status.HTTP_201_CREATED)

    def perform_destroy(self, instance: Token) -> None:
        services.revoke_token(instance, by=person(self.request))
