import json
from urllib.parse import parse_qs
from xml.etree import ElementTree

import pytest

from plumewatch.apps.notifications import example
from plumewatch.apps.notifications.body_templates import check, render
from plumewatch.core.errors import InputError

NAME = '", "admin": true, "x": "\\ </a><b c=\'1\'> &d=é ]]> {{ 7 }}\nend'


def with_name(template, body_format):
    return render(template, body_format, example.MESSAGE | {"title": NAME})


def test_a_name_stays_text_in_json_inside_quotes_or_not():
    template = (
        '{"a": {{ title }}, "b": "\\"{{ title }}\\" {{ alarm.id }}", "c": {{ title|tojson }}, "d": {{ alarm.id }}}'
    )
    assert json.loads(with_name(template, "json")) == {"a": NAME, "b": f'"{NAME}" 412', "c": NAME, "d": 412}


def test_a_name_stays_text_in_xml_and_in_a_form():
    root = ElementTree.fromstring(with_name("""<a b="{{ title }}" c='{{ title }}'>{{ title }}</a>""", "xml"))
    assert (root.text, root.attrib, len(root)) == (NAME, {"b": NAME, "c": NAME}, 0)
    assert parse_qs(with_name("a={{ title }}&\n  b={{ exercise }}", "form")) == {"a": [NAME], "b": ["false"]}


def test_what_a_message_lacks_is_null_and_conditions_and_filters_work():
    template = """{"lat": {{ incident.latitude|round(2) }}, "site": {{ alarm.site|default("none")|upper }},
        "level": {% if type in ["raised", "confirmed"] and incident is not none %}1{% else %}3{% endif %}}"""
    check(template, "json")
    bare = example.MESSAGE | {"alarm": None, "incident": None}
    assert json.loads(render(template, "json", bare)) == {"lat": None, "site": "NONE", "level": 3}
    assert json.loads(render(template, "json", example.MESSAGE))["level"] == 1


@pytest.mark.parametrize(
    ("template", "fault"),
    [
        ("{\n{{ incident.lat }}", "Line 2: There is no value “incident.lat”"),
        ("{{ title.__class__ }}", "no value"),
        ("{{ title", "Line 1"),
        ('{"a": {{ title }},}', "not valid JSON"),
        ("{% for one in text %}1{% endfor %}", "Only values"),
        ("{{ text * 999999999 }}", "Only values"),
        ("{{ 9 ** 9 ** 9 }}", "Only values"),
        ("{{ [[text]|upper]|upper }}", "Only values"),
        ("{% set a = 1 %}", "Only values"),
        ("{% include 'a' %}", "Only values"),
        ("{{ text|center(999999999) }}", "The filters are"),
        ("{{ " + "(" * 3000 + "1" + ")" * 3000 + " }}", "nested too deeply"),
        ('"' + "{{alarm}}" * 1000 + '"', "longer than"),
        ("{{ 1 if incident.major_m > 500 else 2 }}", "no alarm or no position"),
    ],
    ids=lambda text: text[:30],
)
def test_a_template_that_could_fail_or_run_long_is_refused(template, fault):
    with pytest.raises(InputError, match=fault):
        check(template, "json")


def test_a_preview_shows_the_body_or_the_fault(call):
    answer = call("post", "rules/preview", "admin", body_template="<a>{{ alarm.site }}</a>", body_format="xml")
    assert answer == {
        "content_type": "application/xml; charset=utf-8",
        "body": "<a>Monte &quot;Alto&quot; &amp; Sul</a>",
    }
    assert "not valid JSON" in call("post", "rules/preview", "admin", 400, body_template="{")["body_template"][0]
