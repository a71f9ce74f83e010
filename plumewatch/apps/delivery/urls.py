from rest_framework.routers import SimpleRouter

from plumewatch.apps.delivery import api

router = SimpleRouter(use_regex_path=False)
router.register("alarms", api.Clips, "alarm")
