"""Forms as QTI 2.1 tests, in an IMS content package."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from urllib.parse import quote, unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from assembler import limits
from assembler.errors import InputError, listing, printable
from assembler.files.text import read_bytes

_QTI = "http://www.imsglobal.org/xsd/imsqti_v2p1"
_PACKAGE = "http://www.imsglobal.org/xsd/imscp_v1p1"
_SCHEMAS = {
    _QTI: "http://www.imsglobal.org/xsd/qti/qtiv2p1/imsqti_v2p1.xsd",
    _PACKAGE: "http://www.imsglobal.org/xsd/qti/qtiv2p1/qtiv2p1_imscpv1p2_v1p0.xsd",
}
_RESERVED = re.compile(r"(form|part|section)\d*|score|manifest", re.IGNORECASE)
_LINKS = ("src", "data", "href", "templateLocation")


@dataclass(frozen=True)
class ItemFiles:
    """Paths within the package, with the item's own XML first, and their contents."""

    contents: dict[str, bytes]

    @property
    def href(self) -> str:
        return quote(next(iter(self.contents)))


def identifiers(ids: Iterable[str]) -> dict[str, str]:
    """QTI takes a letter or `_`, then letters, digits, `_` and `-`, and promises to keep only 32 of them."""
    given, taken = {}, set()
    cleaned = {item: re.sub(r"[^A-Za-z0-9_-]", "_", item) for item in ids}
    for item in sorted(cleaned, key=lambda item: cleaned[item] != item):  # ids that are fine as they are come first
        stem = cleaned[item] if re.match("[A-Za-z_]", item) and not _RESERVED.fullmatch(item) else f"i_{cleaned[item]}"
        name, count = stem[:32], 1
        while name.casefold() in taken:  # files named after them may lie on a disk that ignores case
            count += 1
            name = f"{stem[:25]}_{count}"
        given[item] = name
        taken.add(name.casefold())
    return {item: given[item] for item in cleaned}


def _root(tag: str, namespace: str, **attributes: str) -> Element:
    schema = {
        "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
        "xsi:schemaLocation": f"{namespace} {_SCHEMAS[namespace]}",
    }
    return Element(tag, {"xmlns": namespace, **schema, **attributes})


def _document(root: Element) -> bytes:
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def assessment_test(
    number: int,
    items: list[str],
    passages: Mapping[str, str],
    unscored: Collection[str],
    names: Mapping[str, str],
    files: Mapping[str, ItemFiles],
) -> bytes:
    """A section for each passage, and one for each stretch of items between them."""
    test = _root("assessmentTest", _QTI, identifier=f"form{number}", title=f"Form {number}")
    SubElement(test, "outcomeDeclaration", identifier="SCORE", cardinality="single", baseType="float")
    part = SubElement(test, "testPart", identifier="part1", navigationMode="nonlinear", submissionMode="individual")
    for count, (passage, members) in enumerate(groupby(items, lambda item: passages.get(item, "")), 1):
        title = printable(passage) or f"Section {count}"
        section = SubElement(part, "assessmentSection", identifier=f"section{count}", title=title, visible="true")
        for item in members:
            category = {"category": "unscored"} if item in unscored else {}
            SubElement(section, "assessmentItemRef", category, identifier=names[item], href=files[item].href)
    total = SubElement(SubElement(SubElement(test, "outcomeProcessing"), "setOutcomeValue", identifier="SCORE"), "sum")
    SubElement(total, "testVariables", variableIdentifier="SCORE", excludeCategory="unscored")
    return _document(test)


def manifest(forms: Mapping[int, list[str]], names: Mapping[str, str], files: Mapping[str, ItemFiles]) -> bytes:
    root = _root("manifest", _PACKAGE, identifier="manifest")
    metadata = SubElement(root, "metadata")
    SubElement(metadata, "schema").text, SubElement(metadata, "schemaversion").text = "QTIv2.1 Package", "1.0.0"
    SubElement(root, "organizations")
    resources = SubElement(root, "resources")
    for number, items in forms.items():
        href = f"form{number}.xml"
        test = SubElement(resources, "resource", identifier=f"form{number}", type="imsqti_test_xmlv2p1", href=href)
        SubElement(test, "file", href=href)
        for item in items:
            SubElement(test, "dependency", identifierref=names[item])
    for item, own in files.items():
        resource = SubElement(resources, "resource", identifier=names[item], type="imsqti_item_xmlv2p1", href=own.href)
        for path in own.contents:
            SubElement(resource, "file", href=quote(path))
    return _document(root)


def _parsed(path: Path, data: bytes) -> Element:
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"this is not well-formed XML ({error})", "Export the item again.", str(path)) from None


def read_items(folder: Path, names: Mapping[str, str]) -> dict[str, ItemFiles]:
    """Each item's XML, found by its identifier or its file's name, with the pictures and styles that it links to."""
    found: dict[str, set[Path]] = {}
    for path in sorted(path for path in folder.rglob("*") if path.suffix.lower() == ".xml" and path.is_file()):
        root = _parsed(path, read_bytes(path, limits.NETWORK_BYTES))
        for key in (root.get("identifier", ""), path.stem) if root.tag.endswith("assessmentItem") else ():
            found.setdefault(key, set()).add(path)
    paths = {item: sorted(found.get(item, ())) for item in names}
    if absent := [item for item, own in paths.items() if not own]:
        remedy = "Give each item an XML file that has its id as name or as identifier."
        raise InputError(f"there is no QTI item for {listing(absent)}", remedy, str(folder))
    if twice := [item for item, own in paths.items() if len(own) > 1]:
        raise InputError(f"several files could be '{twice[0]}': {listing(paths[twice[0]])}", "Keep one.", str(folder))
    return {item: ItemFiles(_with_links(own[0], folder.resolve(), {})) for item, own in paths.items()}


def _with_links(path: Path, folder: Path, contents: dict[str, bytes]) -> dict[str, bytes]:
    if not path.resolve().is_relative_to(folder):
        raise InputError(
            "an item links to this file, outside the items' folder", "Give a folder that holds both.", str(path)
        )
    name = f"items/{path.resolve().relative_to(folder).as_posix()}"
    if name not in contents:
        contents[name] = read_bytes(path, limits.TABLE_BYTES)
        for element in _parsed(path, contents[name]).iter() if path.suffix.lower() == ".xml" else ():
            for link in (re.split("[?#]", element.get(key, ""))[0] for key in _LINKS):
                if link and not re.match(r"[A-Za-z][\w+.-]*:|//", link):
                    _with_links(path.parent / unquote(link).replace("\0", ""), folder, contents)
    return contents
