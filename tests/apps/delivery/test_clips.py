import io

import av
from django.urls import reverse

from plumewatch.apps.frames.models import Frame
from plumewatch.core import storage


def test_a_clip_is_h264_that_plays_while_it_loads_and_leaves_out_a_lost_frame(west, api):
    *_, alarm = [west.sees(minute=minute) for minute in range(4)]
    storage.store().delete([Frame.objects.earliest("id").file])
    response = api("operator").get(reverse("api:alarm-clip", args=[alarm.pk]), headers={"Accept": "video/mp4"})
    assert (response.status_code, response["Content-Type"]) == (200, "video/mp4")
    assert response.content.index(b"moov") < response.content.index(b"mdat")
    with av.open(io.BytesIO(response.content)) as video:
        codec = video.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, len(list(video.decode(video=0)))) == ("h264", "yuv420p", 3)


def test_an_alarm_whose_pictures_are_gone_has_no_clip(west, api):
    alarm = west.sees()
    storage.store().delete([alarm.frame.file])
    response = api("operator").get(f"/api/v1/alarms/{alarm.pk}/clip/")
    assert (response.status_code, response.json()["detail"]) == (404, "The alarm's pictures are no longer stored.")
