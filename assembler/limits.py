"""The sizes past which input is refused. docs/limits.md states each of them."""

from assembler.errors import InputError

TABLE_BYTES = 200_000_000
TABLE_CELLS = 50_000_000
TABLE_COLUMNS = 5_000
WORKBOOK_UNPACKED_BYTES = 400_000_000
TEXT_BYTES = 2_000_000
NETWORK_BYTES = 20_000_000
ITEMS = 200_000
CATEGORIES = 50
NETWORK_ABILITIES = 40
PROFILES = 200_000
ITEM_PATTERNS = 65_536
POSTERIOR_ENTRIES = 1_048_576
FORMS = 200_000
JOINT_FORMS = 500
JOINT_CHOICES = 20_000_000
OVERLAP_BITS = 4_000_000_000
RULES = 5_000
RULE_ENTRIES = 30_000_000
CONDITION_CHARACTERS = 200_000
CONDITION_NESTING = 50
DETECT_ITEMS = 1_000
PARTITION_NODES = 2_000
RELAXATION_NODES = 400
CALIBRATED_ITEMS = 3_000
FITTED_PATTERNS = 256
CLASSES = 32_768
CLASS_CELLS = 10_000_000
SWEEP_RUNS = 500
LARGEST_NUMBER = 1e12


def require(size: float, limit: float, what: str, remedy: str, place: str = "") -> None:
    if size > limit:
        raise InputError(f"too many {what}: {size:,.0f}, and the limit is {limit:,.0f}", remedy, place)
