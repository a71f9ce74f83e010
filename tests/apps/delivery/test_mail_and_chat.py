import pytest

from plumewatch.apps.notifications.models import Delivery
from tests.apps.notifications.outbox import deliver
from tests.support.processes import free_port
from tests.support.receivers import MailServer


@pytest.mark.parametrize(
    "others", [",gone@example.org,chief@example.org", "&cc=gone@example.org&bcc=chief@example.org"]
)
def test_one_refused_mail_address_is_named_and_the_others_get_one_mail(rule, mail, west, others):
    rule(["raised"], channel="apprise", address=mail.address.replace("duty@example.org", f"duty@example.org{others}"))
    mail.unknown = {"gone@example.org"}
    west.sees()
    for _ in range(3):
        deliver(minutes_later=10)
    assert sorted(mail.recipients) == ["chief@example.org", "duty@example.org"]
    assert "refused gone@example.org (SMTP 550)" in Delivery.objects.failing().get().error
    mail.unknown = set()
    deliver(minutes_later=10)
    assert (mail.recipients[2:], Delivery.objects.get().status) == (["gone@example.org"], "sent")


@pytest.mark.parametrize(
    ("password", "options", "error"),
    [
        (MailServer.PASSWORD, "mode=insecure", ""),
        ("wrong-horse", "mode=insecure", "The mail server refused the user name or the password. (SMTP 535)"),
        (
            "wrong-horse",
            "mode=insecure&optional=yes",
            "The mail server refused the user name or the password. (SMTP 535)",
        ),
        (
            MailServer.PASSWORD,
            "mode=starttls",
            "The mail server does not offer the encryption or the sign-in asked for.",
        ),
        (MailServer.PASSWORD, "mode=ssl", "An encrypted connection could not be set up. Check the port."),
    ],
)
def test_a_mail_fault_says_what_to_mend(rule, call, mail, password, options, error):
    address = mail.address.replace("//", f"//duty:{password}@").replace("mode=insecure", options)
    call("post", f"rules/{rule(['raised'], channel='apprise', address=address)['id']}/test", "admin")
    deliver()
    assert Delivery.objects.get().error == error


@pytest.mark.parametrize("address", ["ntfy://{}/s3cret?mode=private", "gotify://{}/s3cret", "json://{}/s3cret"])
@pytest.mark.parametrize(("is_listening", "cause"), [(True, "answered 403"), (False, "refused the connection")])
def test_a_failure_gives_its_cause_and_no_part_of_the_address(
    rule, receiver, west, signed_in, caplog, address, is_listening, cause
):
    host = receiver.address.split("/")[2] if is_listening else f"127.0.0.1:{free_port()}"
    rule(["raised"], channel="apprise", address=address.format(host))
    receiver.status = 403
    west.sees()
    deliver()
    shown = [signed_in("admin").get(path).text for path in ("/messages/", "/rules/", "/api/v1/deliveries/")]
    assert all(cause in page for page in [*shown, caplog.text])
    assert "s3cret" not in str([shown, list(Delivery.objects.values()), caplog.text])
