from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.delivery import api, views
from plumewatch.apps.delivery.services import FEED_FILES

router = SimpleRouter(use_regex_path=False)
router.register("alarms", api.Clips, "alarm")
router.register("feed/tokens", api.FeedTokens)

urlpatterns = [
    path("feed/", views.feed_page, name="feed"),
    *(path(f"feed/{file}", views.feed, {"file": file}, name=f"feed-{file}") for file in FEED_FILES),
    path("picture.jpg", views.picture, name="message-picture"),
]
