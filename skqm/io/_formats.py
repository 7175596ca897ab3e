"""What each column of a score file or trial list means."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from skqm.io._layout import FRACTION, NUMBER, Layout
from skqm.io._tables import KNOWN_LABELS, header_names, label_value
from skqm.utils._labels import plain_name
from skqm.utils._score_column import SCORE_SYNONYMS

Order: TypeAlias = tuple[str, ...]
Columns: TypeAlias = Sequence[str] | Mapping[str, str]

SCORE_FORMATS: dict[str, list[Order]] = {
    "kaldi": [("claim", "recording", "score")],
    "wespeaker": [("claim", "recording", "score", "is_client")],
    "speechbrain": [("claim", "recording", "is_client", "score")],
    "voxceleb": [
        ("score", "claim", "recording"),
        ("claim", "recording", "score"),
        ("is_client", "claim", "recording", "score"),
    ],
    "bob2": [("is_client", "score")],
    "bob4": [("claim_speaker", "speaker", "recording", "score")],
    "bob5": [("claim_speaker", "claim", "speaker", "recording", "score")],
    "score-label": [("score", "is_client")],
}
TRIAL_FORMATS: dict[str, list[Order]] = {
    "kaldi": [("claim", "recording", "is_client")],
    "voxceleb": [("is_client", "claim", "recording")],
}
_SYNONYMS = {
    "claim": "enroll enrol enrollment enrolment enrollid enrolid model modelid reference "
    "utt1 bioreftemplateid biorefreferenceid",
    "speaker": "testspeaker probespeaker probesubjectid",
    "recording": "test testid probe probeid segmentid utt2 probekey",
    "claim_speaker": "enrollspeaker enrolspeaker biorefsubjectid",
    "is_client": "label labels target istarget targettype genuine isgenuine truth groundtruth "
    "ytrue key",
    "score": " ".join(SCORE_SYNONYMS),
    "attack": "attacktype probeattacktype",
}
ROLES = tuple(_SYNONYMS)
_ROLE_OF = {
    name: role for role, names in _SYNONYMS.items() for name in [plain_name(role), *names.split()]
}


def has_header(layout: Layout) -> bool:
    """Tell whether the first row names columns: it has no number, and is not a trial."""
    first, *others = layout.rows.values()
    if any(NUMBER.fullmatch(cell) for cell in first):
        return False
    if any(plain_name(cell) in _ROLE_OF and not _is_label(cell) for cell in first):
        return True
    is_value = [NUMBER.fullmatch(cell) or _is_label(cell) for row in others[:1] for cell in row]
    return any(is_value) and not any(map(_is_label, first))


def name_header(layout: Layout, chosen: Mapping[str, str], option: str) -> list[str]:
    """Return the header, with skqm's names for the columns that it knows or is told."""
    header = header_names(layout)
    place = f"{layout.path}, line {layout.first_line}"
    roles = {name: role for role, name in chosen.items()}
    if not (set(chosen) <= set(ROLES) and set(roles) <= set(header) and len(roles) == len(chosen)):
        raise ValueError(
            f"{place}: {option}={dict(chosen)} must map some of {list(ROLES)} to different "
            f"columns among {header}."
        )
    for role in ROLES:
        free = [name for name in header if name not in roles]
        exact = [name for name in free if plain_name(name) == plain_name(role)]
        found = exact or [name for name in free if _ROLE_OF.get(plain_name(name)) == role]
        if role in chosen:
            roles |= {name: f"{name}_unused" for name in exact}
        elif len(set(found)) > 1:
            raise ValueError(
                f"{place}: any of {found} may hold {role!r}. "
                f"Choose one, as in {option}={ {role: found[0]} }."
            )
        else:
            roles |= dict.fromkeys(found, role)
    return [roles.get(name, name) for name in header]


def fitting_orders(layout: Layout, formats: Mapping[str, list[Order]]) -> dict[Order, str]:
    """Return the column orders that suit the first rows best, each with its format's name."""
    width = layout.width
    names: dict[Order, str] = {}
    for name, orders in formats.items():
        names |= {order: name for order in orders if len(order) == width and order not in names}
    # A few bad cells must not hide a layout: parsing it will name their lines.
    fits = {order: _fit(layout, order) for order in names}
    best = [order for order, fit in fits.items() if fit >= max(0.5, *fits.values())]
    # Any text suits bob's layouts, so they give way unless they show a client trial.
    likely = [order for order in best if "speaker" not in order or _shows_client(layout, order)]
    return {order: names[order] for order in likely or best}


def no_single_order(
    layout: Layout, fitting: Mapping[Order, str], formats: Mapping[str, list[Order]], option: str
) -> ValueError:
    """Explain that several layouts suit a file, or that none does."""
    known = fitting.items() or [(order, name) for name in formats for order in formats[name]]
    candidates = "; ".join(f"{name} ({' '.join(order)})" for order, name in known)
    problem = "is ambiguous. It may be" if fitting else "is none of these"
    options = "format= or columns=" if option == "columns" else f"{option}="
    return ValueError(
        f"{layout.path}, line {layout.first_line}: the layout of {layout.first_row} {problem}: "
        f"{candidates}. Settle it with {options}, or begin with one row of column names."
        + ("" if fitting else f" Labels may be {KNOWN_LABELS}.")
    )


def is_spoof_label(label: str) -> bool:
    """Tell ASVspoof's third label."""
    return label.lower() == "spoof"


def _fit(layout: Layout, order: Order) -> float:
    """Return the share of suitable cells in the least suitable column."""
    tests: dict[str, Callable[[str], object]] = {"score": NUMBER.fullmatch, "is_client": _is_label}
    shares = []
    for position, name in enumerate(order):
        cells = layout.column(position)
        suitable = sum(map(bool, map(tests.get(name, _is_id), cells)))
        shares.append(suitable / max(len(cells), 1))
    return min(shares)


def _shows_client(layout: Layout, order: Order) -> bool:
    claimed, real = order.index("claim_speaker"), order.index("speaker")
    return any(row[claimed] == row[real] for row in layout.rows.values() if len(row) > real)


def _is_label(cell: str) -> bool:
    return label_value(cell) is not None or is_spoof_label(cell)


def _is_id(cell: str) -> bool:
    return cell in ("0", "1") or not (_is_label(cell) or FRACTION.fullmatch(cell))
