from rest_framework.routers import SimpleRouter

from plumewatch.apps.health import api

router = SimpleRouter(use_regex_path=False)
router.register("notices", api.Notices)
