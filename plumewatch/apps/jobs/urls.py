from rest_framework.routers import SimpleRouter

from plumewatch.apps.jobs import api

router = SimpleRouter(use_regex_path=False)
router.register("jobs", api.Jobs)
