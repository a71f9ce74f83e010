from tests.support.roles import CAMERA

ROUTES = [
    (CAMERA, CAMERA, "/pyronear~login/validate /pyronear~poses/ /pyronear~poses/#/image /pyronear~cameras/image"),
    (CAMERA, CAMERA, "/pyronear~poses/#/occlusion_masks /pyronear~cameras/heartbeat /pyronear~detections/"),
]
