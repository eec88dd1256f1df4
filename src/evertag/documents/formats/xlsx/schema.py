"""Where a workbook's XML has a value with a syntax of its own. Any other value is searched as it stands.

A key is an element, with its parent before it if that matters, and with an attribute after it unless its text is meant.
"""

from collections.abc import Mapping
from functools import lru_cache

from evertag.documents.formats.office.package import PartKind, classify_part
from evertag.documents.formats.xlsx import fields, formulas
from evertag.documents.formats.xlsx.fields import Kind, Syntax, whole
from evertag.documents.passages import Hint
from evertag.files.spreadsheetml.notation import MAX_NAME_CHARACTERS

RICH_STRINGS = ("si", "is", "text")
"""The elements whose text is in runs: a shared string, an inline one, and a note."""

_MAX_TITLE_CHARACTERS = 32
"""Excel's limit for the title of a validation's message."""

_KEYS: list[tuple[Syntax, str]] = [
    (
        formulas.split_formula,
        """f nf formula formula1 formula2 oldFormula definedName calculatedColumnFormula totalsRowFormula
        formulaRef/sqref fullRef/sqref levelRef/sqref definedName@refersTo hyperlink@location cfvo@val
        @fmlaLink @fmlaRange @fmlaGroup @fmlaTxbx @linkedCell @listFillRange @textlink @macro parameter@cell
        cameraTool@cellRange ClientData/FmlaLink ClientData/FmlaRange ClientData/FmlaGroup ClientData/FmlaTxbx
        ClientData/FmlaMacro ClientData/FmlaPict""",
    ),
    (formulas.split_pivot_formula, "cacheField@formula calculatedItem@formula"),
    (formulas.split_title, "vector/lpstr"),
    (fields.split_header, "oddHeader oddFooter evenHeader evenFooter firstHeader firstFooter"),
    (fields.split_number_format, "@formatCode formatCode"),
    (fields.split_pivot_source, "pivotSource/name"),
    (fields.split_folder, "absPath@url"),
    (fields.split_cached_value, "v"),
    (fields.split_author, "authors/author"),
    (whole(Kind.SHEET), "sheet@name sheetName@val worksheetSource@sheet dataRef@sheet rangeSet@sheet"),
    (
        whole(Kind.NAME),
        """definedName@name table@name table@displayName worksheetSource@name dataRef@name rangeSet@name
        queryTable@name slicerCacheDefinition@name slicer@cache timelineCacheDefinition@name timeline@cache
        @codeName""",
    ),
    (
        whole(Kind.LABEL),
        """tableColumn@name cacheField@name queryTableField@name deletedField@name @sourceName
        pivotTableDefinition@name pivotTable@name slicer@name timeline@name timeslicer@name
        tableStyle@name tableStyleInfo@name pivotTableStyleInfo@name""",
    ),
    (
        whole(Kind.ITEM),
        """sharedItems/s@v groupItems/s@v item@n dataField@name pivotField@name cellStyle@name connection@name
        scenario@name protectedRange@name customWorkbookView@name namedSheetView@name""",
    ),
    (whole(Kind.ITEM_NUMBER), "sharedItems/n@v groupItems/n@v"),
    (whole(Kind.NUMBER), "n@v sharedItems@minValue sharedItems@maxValue top10@filterVal"),
    (whole(Kind.DATE), "d@v sharedItems@minDate sharedItems@maxDate rangePr@startDate"),
    (
        whole(Kind.TEXT),
        """s@v filter@val customFilter@val filter@stringValue1 filter@stringValue2 cfRule@text threadedComment/text
        tableColumn@totalsRowLabel inputCells@val item@val hyperlink@display ClientData/ListItem
        pivotTableDefinition@dataCaption @rowHeaderCaption @colHeaderCaption @grandTotalCaption @subtotalCaption
        @altText @altTextSummary connection@description parameter@string""",
    ),
    (
        whole(Kind.TEXT, room=MAX_NAME_CHARACTERS),
        "dataValidation@prompt dataValidation@error hyperlink@tooltip @comment",
    ),
    (whole(Kind.TEXT, room=_MAX_TITLE_CHARACTERS), "dataValidation@promptTitle dataValidation@errorTitle"),
    (whole(Kind.TEXT, Hint.STRING), "dbPr@connection dbPr@command textPr@sourceFile"),
    (whole(Kind.TEXT, Hint.NAME), "scenario@user userInfo@name"),
    (
        fields.split_nothing,
        """@r @r1 @r2 @activeCell @topLeftCell sqref font/name@val fileVersion@appName feature@name
        @hashValue @saltValue @workbookHashValue @workbookSaltValue @algorithmName @workbookAlgorithmName
        ClientData@ObjectType person@providerId revisionPtr@documentId @dT @dateTime
        @refreshedDateIso rangePr@endDate""",
    ),
]
_SYNTAXES = {key: syntax for syntax, keys in _KEYS for key in keys.split()}


def is_known_part(name: str) -> bool:
    """Any other XML, such as custom XML, may use the same words for something else."""
    return classify_part(name) is PartKind.XML and (name.startswith("xl/") or name == "docProps/app.xml")


def find_syntax(parent: str, element: str, attribute: str, attributes: Mapping[str, str]) -> Syntax | None:
    """Names are without namespaces. `attribute` is empty for the element's text, and `attributes` are all it has."""
    if element == "cellStyle" and "builtinId" in attributes:
        return fields.split_nothing
    if element == "definedName" and attribute == "name" and attributes.get("name", "").startswith("_xlnm."):
        return fields.split_nothing  # Excel's own, such as the print area's.
    if (
        attribute == "Target"
        and attributes.get("Target", "").startswith("#")
        and attributes.get("TargetMode") != "External"
    ):
        return formulas.split_inner_link
    return _look_up(parent, element, attribute)


@lru_cache(4096)
def _look_up(parent: str, element: str, attribute: str) -> Syntax | None:
    suffix = f"@{attribute}" if attribute else ""
    for key in (f"{parent}/{element}{suffix}", f"{element}{suffix}", suffix):
        if key in _SYNTAXES:
            return _SYNTAXES[key]
    return fields.split_nothing if parent == "ClientData" else None  # The settings of a note's or a button's shape.
