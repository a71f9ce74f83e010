from rest_framework.routers import SimpleRouter

from plumewatch.apps.alarms import api

router = SimpleRouter(use_regex_path=False)
router.register("alarms", api.Alarms)
router.register("verdicts", api.Verdicts)
