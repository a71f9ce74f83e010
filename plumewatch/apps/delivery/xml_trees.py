"""XML from nested pairs of name and content. What is empty is left out, and text stays text."""

from collections.abc import Sequence
from xml.etree import ElementTree

from plumewatch.apps.notifications.body_templates import NOT_XML

Tree = Sequence[tuple[str, "str | Tree | None"]]
"""A name that starts with `@` is an attribute."""


def as_xml(name: str, tree: Tree) -> str:
    root = _grow(ElementTree.Element(name), tree)
    return str(ElementTree.tostring(root, encoding="UTF-8", xml_declaration=True).decode())


def _grow(parent: ElementTree.Element, tree: Tree) -> ElementTree.Element:
    for name, content in tree:
        if not content:
            continue
        if not isinstance(content, str):
            _grow(ElementTree.SubElement(parent, name), content)
        elif name.startswith("@"):
            parent.set(name[1:], content)
        else:
            ElementTree.SubElement(parent, name).text = NOT_XML.sub("", content)
    return parent
