"""The predictors that each of a trial's models takes from the history, and their priors."""

from collections.abc import Iterable, Sequence

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.data.column_names import find_name
from gapfit.numerics.splines import restricted_cubic
from gapfit.trials.history import History, Period, Treatments
from gapfit.trials.layout import Stage
from gapfit.trials.predictors import Term
from gapfit.trials.prespecified import Factor, read_terms
from gapfit.trials.scales import SCALED_MATCHING
from gapfit.trials.shrinkage import Prior

_LEADS = 2


def _terms(blocks: Iterable[Cube], prior: Prior) -> list[Term]:
    return [Term(block, prior) for block in blocks]


def _crossed(first: Cube, second: Cube) -> Cube:
    """The product of every pair of their columns."""
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1, first.shape[2])


def _contrasts(taken: Cube) -> Cube:
    """Centred, so that shrinking an interaction favours no treatment."""
    centred = taken - taken.mean(axis=1, keepdims=True)
    return centred[:, 1:] if taken.shape[1] == 2 else centred


def _spline(x: Matrix, knots: Vector) -> Cube:
    basis = restricted_cubic(x.ravel(), knots if knots.size > 2 else knots[:0])
    return basis.reshape(-1, *x.shape).swapaxes(0, 1)


class ModelTerms:
    """The terms of each kind of model, from the history as it stands."""

    def __init__(self, history: History, shares_slopes: bool) -> None:
        self.history = history
        # Whether all arms have the same slopes on earlier values and on the numbers adjusted for.
        self.shares_slopes = shares_slopes
        self.layout = layout = history.layout
        self.prespecified = read_terms(layout)
        design, names = layout.design, [slot.column.name for slot in layout.slots]
        adjust = [
            n for outcome in (design.outcome, *design.outcomes.values()) for n in outcome.adjust
        ]
        # What the analysis adjusts for must be in the imputation too, whole.
        self.adjusted = {*layout.strata, *(names.index(find_name(names, n)) for n in adjust)}

    def for_visit(self, index: int, ahead: bool) -> list[Term]:
        layout, period = self.layout, self.layout.period_of(index)
        name = layout.slots[index].variable
        given = self.history.treatments_at(max(period, 1))
        terms = [*self._own_past(index), *self._treatment_terms(given, name)]
        if period:
            terms += _terms(self._subgroup_effects(given.taken), Prior.WEAK)
        if len(layout.stages) > 1:
            terms += [Term(given.exposure, Prior.WEAK), *self._end_of_stage(index)]
        if self.prespecified is not None and period:
            terms += self._prespecified(index, given, self.prespecified)
            named = {factor.variable for term in self.prespecified for factor in term}
            return terms + self._future(index, {name, *named} if ahead else set())
        terms += [*self._others_past(index), *self._interactions(index, given)]
        terms += self._slopes_by_arm(index, given)
        return terms + self._future(index, set(layout.series) if ahead else set())

    def _is_analysed(self, name: str) -> bool:
        """Only the auxiliary variables of a sequential trial, which are many, get fewer terms."""
        layout = self.layout
        return (
            name == layout.outcome_variable
            or len(layout.stages) < 2
            or bool(layout.design.outcomes)
        )

    def _own_past(self, index: int) -> list[Term]:
        """Baseline, the latest values and the mean of the older ones; and each of those, shrunk."""
        history, layout = self.history, self.layout
        name = layout.slots[index].variable
        earlier = history.before(name, layout.period_of(index), index)
        older = [p for p in earlier[: -layout.design.lags] if layout.period_of(p)]
        if len(older) < 2 or self.prespecified is not None:
            return _terms((history.coded[p] for p in earlier), Prior.WEAK)
        blocks = [history.mean(older), *(history.coded[p] for p in earlier if p not in older)]
        singly = [history.coded[p] for p in older] if self._is_analysed(name) else []
        return _terms(blocks, Prior.WEAK) + _terms(singly, Prior.OLDER)

    def _others_past(self, index: int) -> list[Term]:
        """Each other variable at baseline, at this visit and the last, and its mean in between."""
        history, layout, terms = self.history, self.layout, []
        period, own = layout.period_of(index), layout.slots[index].variable
        for name in (name for name in layout.series if name != own):
            earlier = history.before(name, period, index)
            is_of_this_visit = earlier and layout.period_of(earlier[-1]) == period
            latest = -2 if is_of_this_visit and self._is_analysed(own) else -1
            older = [p for p in earlier[:latest] if layout.period_of(p)]
            terms += [self._covariate(p) for p in earlier if p not in older]
            if older:
                terms.append(Term(history.mean(older), Prior.OLDER))
        return terms

    def _covariate(self, index: int) -> Term:
        prior = Prior.WEAK if index in self.adjusted else Prior.COVARIATE
        return Term(self.history.coded[index], prior)

    def _future(self, index: int, names: set[str]) -> list[Term]:
        """What follows a skipped value: the rest of its visit, and later ones that were made."""
        history, layout, terms = self.history, self.layout, []
        period, own = layout.period_of(index), layout.slots[index].variable
        other = Prior.COVARIATE if self.prespecified is None else Prior.WEAK
        for name, indices in (each for each in layout.series.items() if each[0] in names):
            earlier = history.before(name, period, index)
            now = [p for p in indices if layout.period_of(p) == period and p not in earlier]
            terms += _terms((history.coded[p] for p in now if p != index), other)
            later = [p for p in indices if layout.period_of(p) > period]
            made = [history.last >= layout.period_of(p) for p in later]
            if name in (own, layout.outcome_variable):
                leads = _LEADS
            else:
                leads = 1 if not period or len(indices) == 1 else 0
            prior = Prior.WEAK if name == own else other
            for lead, was_made in zip(later[:leads], made, strict=False):
                terms += [Term(history.coded[lead], prior), Term(history.constant(was_made), other)]
            if name == own and (rest := later[leads:]):
                share_made = np.mean(made[leads:], axis=0).clip(1 / len(rest))
                terms.append(Term(history.mean(rest) / share_made, other))
        return terms

    def _treatment_terms(self, given: Treatments, name: str) -> list[Term]:
        """The present treatment, and the path that led there."""
        terms = [Term(given.present, Prior.TREATMENT)]
        sequences = Prior.TREATMENT if self._is_analysed(name) else Prior.INTERACTION
        for number, stage in enumerate(self.layout.stages[1:], 1):
            taken = given.taken[number]
            begun = taken.sum(axis=1, keepdims=True)
            terms.append(Term(_crossed(_contrasts(given.taken[number - 1]), taken), sequences))
            terms += _terms([*(each * begun for each in self._reasons(stage)), begun], Prior.WEAK)
        return terms

    def _reasons(self, stage: Stage) -> list[Cube]:
        """What is asked on entering a stage, other than the visit that ends the last."""
        layout, coded = self.layout, self.history.coded
        return [coded[p] for p in stage.asked if layout.slots[p].variable not in layout.series]

    def _baseline(self, name: str = "") -> list[int]:
        """What was measured only at baseline, and this variable's value then."""
        return [
            indices[0]
            for other, indices in self.layout.series.items()
            if not self.layout.period_of(indices[0 if other == name else -1])
        ]

    def _interactions(self, index: int, given: Treatments) -> list[Term]:
        """A treatment may work differently in a subgroup, or after a high value."""
        history, layout = self.history, self.layout
        name, period = layout.slots[index].variable, layout.period_of(index)
        earlier = history.before(name, period, None)
        if not earlier and layout.outcome_variable:
            earlier = history.before(layout.outcome_variable, period, None)
        baseline = self._baseline(name) if period and self._is_analysed(name) else []
        modifiers = list(dict.fromkeys(baseline + earlier[-1:]))
        if self.shares_slopes:
            numbers = {p for p in self.adjusted if not layout.slots[p].column.levels}
            modifiers = [p for p in baseline if p not in earlier and p not in numbers]
        stages = given.taken[1:] if layout.design.imputation.by_arm else given.taken
        products = (
            _crossed(each, history.coded[p]) for each in map(_contrasts, stages) for p in modifiers
        )
        return _terms(products, Prior.INTERACTION)

    def _slopes_by_arm(self, index: int, given: Treatments) -> list[Term]:
        """A treatment multiplies a count, and so its slopes. With zeros, no log can undo that."""
        history, layout = self.history, self.layout
        name = layout.slots[index].variable
        earlier = history.before(name, layout.period_of(index), index)
        is_count = history.model_of(index).method == SCALED_MATCHING
        is_settled = self.shares_slopes or layout.design.imputation.by_arm
        if is_settled or not (is_count and earlier and self._is_analysed(name)):
            return []
        past = [history.coded[earlier[-1]]]
        if len(earlier) > 1:
            past.append(history.mean(earlier[:-1]))
        products = (_crossed(_contrasts(arms), each) for arms in given.taken[:1] for each in past)
        return _terms(products, Prior.WEAK)

    def _subgroup_effects(self, treatments: Sequence[Cube]) -> list[Cube]:
        """The subgroups that are being compared, if any, and their products with treatments."""
        if (subgroups := self.layout.subgroups) is None:
            return []
        codes = self.history.constant(subgroups.codes(self.history.values))
        members = 1.0 * (codes == np.arange(1, len(subgroups.levels))[:, None])
        return [members, *(_crossed(_contrasts(taken), members) for taken in treatments)]

    def _end_of_stage(self, index: int) -> list[Term]:
        """An end-of-stage value is the latest one, if it was taken since the last visit."""
        history, layout, blocks = self.history, self.layout, []
        name, period = layout.slots[index].variable, layout.period_of(index)
        earlier = history.before(name, period, None)
        for stage in layout.stages[1:] if earlier else ():
            for end in (p for p in stage.asked if layout.slots[p].variable == name):
                time, since = history(stage.time)[:, None], layout.time_of(earlier[-1])
                recent = 1.0 * ((time >= since) & (time <= layout.times[period]))
                blocks += [recent, recent * history.coded[end], recent * history.coded[earlier[-1]]]
        return _terms(blocks, Prior.WEAK)

    def _prespecified(
        self, index: int, given: Treatments, terms: Sequence[Sequence[Factor]]
    ) -> list[Term]:
        """A term enters from the first visit that follows all its factors."""
        history, layout = self.history, self.layout

        def columns(factor: Factor) -> Cube:
            if factor.stage is not None:
                return given.taken[factor.stage][:, 1:]
            earlier = history.before(factor.variable, layout.period_of(index), index)
            known = [p for p in earlier if factor.slot in (None, p)]
            return history.coded[known[-1]] if known else given.present[:, :0]

        own = history.before(layout.slots[index].variable, layout.period_of(index), index)
        blocks = [history.coded[p] for p in sorted(self.adjusted) if p not in own]
        for first, *others in terms:
            blocks.append(columns(first))
            for factor in others:
                blocks[-1] = _crossed(blocks[-1], columns(factor))
        return _terms(blocks, Prior.WEAK)

    def _steady_past(self, period: Period, target: int | None, without: str = "") -> list[Term]:
        """The same columns in every period, for a model that pools periods."""
        history, layout, terms = self.history, self.layout, []
        for name, indices in layout.series.items():
            if not layout.period_of(indices[0]):
                terms.append(self._covariate(indices[0]))
            if layout.period_of(indices[-1]) and name != without:
                prior = Prior.WEAK if name == layout.outcome_variable else Prior.COVARIATE
                terms.append(Term(history.latest(name, period, target), prior))
        return terms

    def for_transition(self, period: Period, stage: int) -> list[Term]:
        """For whether a stage is entered in a period, or for what is asked then."""
        history, layout, terms = self.history, self.layout, self._steady_past(period, None)
        before, span = layout.stages[stage - 1], np.ptp(layout.times)
        levels = np.arange(len(layout.slots[before.treatment].column.levels))[:, None]
        present = 1.0 * (history(before.treatment)[:, None] == levels)
        given = [present, *(history.coded[other.treatment] for other in layout.stages[: stage - 1])]
        terms += _terms(given, Prior.TREATMENT)
        terms += _terms(self._subgroup_effects([present]), Prior.WEAK)
        terms += _terms(
            (history.mean_so_far(name, period) for name in layout.repeated), Prior.OLDER
        )
        if layout.outcome_variable:
            latest = history.latest(layout.outcome_variable, period, None)[:, -1:]
            terms.append(Term(_contrasts(present) * latest, Prior.INTERACTION))
        begins, widths = layout.times[:-1], np.diff(layout.times)
        clock = 2 * restricted_cubic((begins - begins[0]) / span, np.array([0.05, 0.3, 0.8]))
        at = np.clip(np.asarray(period) - 1, 0, begins.size - 1)
        blocks = [history.constant(row[at]) for row in (*clock, np.log(widths / widths.mean()))]
        if stage > 1:
            blocks.append(
                history.constant(np.nan_to_num((begins[at] - history(before.time)) / span))
            )
        return terms + _terms(blocks, Prior.WEAK)

    def for_curve(
        self, name: str, period: Period, target: int, time: Matrix | float
    ) -> tuple[list[Term], Matrix]:
        """A smooth variable's fixed effects at a visit or at the end of a stage, and the time."""
        history, layout, series = self.history, self.layout, self.layout.series[name]
        times = (layout.times - layout.times[0]) / np.ptp(layout.times)
        scaled = history.constant(np.nan_to_num((time - layout.times[0]) / np.ptp(layout.times)))
        visits = [times[layout.period_of(p)] for p in series if layout.period_of(p)]
        knots = np.quantile(visits, np.linspace(0, 1, min(len(visits), 4)))
        fewer_knots = knots[[0, knots.size // 2 - 1, -1]] if knots.size > 3 else knots
        if layout.slots[target].period is None:
            given = history.treatments(time)
        else:
            given = history.treatments_at(int(period))
        terms = [*self._steady_past(period, target, name), *self._treatment_terms(given, name)]
        onset = _crossed(given.present, _spline(given.exposure[:, 0], fewer_knots))
        blocks = [_spline(scaled[:, 0], knots), onset]
        if not layout.period_of(series[0]):
            blocks.append(history.coded[series[0]] * scaled)
            terms.append(Term(given.present * history.coded[series[0]], Prior.INTERACTION))
        for taken in given.taken[:1] if self._is_analysed(name) else ():
            for subgroups in (
                _crossed(_contrasts(taken), history.coded[p]) for p in self._baseline()
            ):
                terms += _terms([subgroups, subgroups * scaled], Prior.INTERACTION)
        for effects in self._subgroup_effects(given.taken):
            blocks += [effects, effects * scaled]
        for stage in layout.stages[1:]:
            # A stage ends when something has gone wrong, which its last visit may show.
            ending = float(target in stage.asked)
            blocks += [history.constant(ending), *(ending * each for each in self._reasons(stage))]
        return terms + _terms(blocks, Prior.WEAK), scaled[:, 0]
