"""Shares, as a reader would say them."""

from miner.model.predictors import base

_NEAR = 0.025
_RARE = 0.15


def percent(share: float) -> str:
    """Rounding must not make a rule look perfect, or a class absent."""
    return f"{share:.0%}" if share in (0, 1) else "<0.1%" if share < 0.0005 else f"{min(share, 0.999):.1%}"


def rate(share: float) -> str:
    """A probability. A small one keeps two digits, as on the screen."""
    return base.percent(share) if 0 < share < 0.5 else percent(share)


def in_so_many(share: float) -> str:
    """The simplest fraction that is near a share between 0 and 1.

    >>> [in_so_many(share) for share in (0.66, 0.265, 0.052, 0.00123, 0.94)]
    ['2 in 3', '1 in 4', '1 in 19', '1 in 810', '16 in 17']
    """
    if (lesser := min(share, 1 - share)) < _RARE:
        whole = round(float(f"{1 / lesser:.2g}"))
        return f"{1 if share < 0.5 else whole - 1:,} in {whole:,}"
    whole = min(range(2, 11), key=lambda whole: max(abs(round(share * whole) / whole - share), _NEAR))
    return f"{round(share * whole)} in {whole}"
