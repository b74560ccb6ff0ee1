"""Every verb, by name. This package imports nothing heavy, so that `--help` is quick."""

from service.verbs import jobs, methods, outputs, runs, schedules, tables, tokens

_MINE, _DISCRETISE, *_OTHER_METHODS = methods.SUBMITTING.values()
# The commonest come first.
VERBS = {
    verb.name: verb
    for verb in (
        *(_MINE, _DISCRETISE, tables.load, tables.link, tables.drop, tables.predict, tables.sql),
        *(runs.rules, runs.diff, runs.prune, runs.snapshot, outputs.export, outputs.explain, outputs.report),
        *(outputs.try_rules, runs.promote, runs.rollback, runs.publish, tokens.add, tokens.listing, tokens.remove),
        *(jobs.jobs, jobs.wait, jobs.cancel, *_OTHER_METHODS),
        *(schedules.listing, schedules.run, schedules.pause, schedules.resume, schedules.remove),
        *methods.SCHEDULING.values(),
    )
}
