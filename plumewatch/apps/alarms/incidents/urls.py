from rest_framework.routers import SimpleRouter

from plumewatch.apps.alarms.incidents import api

router = SimpleRouter(use_regex_path=False)
router.register("incidents", api.Incidents)
