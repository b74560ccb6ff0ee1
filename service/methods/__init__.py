"""Every method that runs as a job, by name. This package imports nothing heavy, so that `--help` is quick."""

from service.methods import classic, exact, fuzzy, mining

METHODS = {
    method.name: method
    for method in (
        *(mining.MINE, mining.IMPORT_RULES, mining.DISCRETISE),
        *(exact.REDUCTS, exact.APPROXIMATE, exact.BIREDUCTS, exact.CHECK),
        *(classic.EVALUATE, classic.COSTS),
        *(fuzzy.FUZZY, fuzzy.AUDIT, fuzzy.STABILITY),
    )
}
