"""What is assumed of each patient after an intercurrent event, and what becomes of their values.

Every method of analysis starts from this one record, so they all answer the same question.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, get_args

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.data.values import Level
from gapfit.errors import SettingError, listed, require_choice
from gapfit.sharing import few
from gapfit.trials import paths
from gapfit.trials.declared_events import Assumption, DeclaredReason
from gapfit.trials.layout import Layout

ASSUMPTIONS: tuple[str, ...] = get_args(Assumption)
MAR, JUMP_TO_REFERENCE, COPY_REFERENCE, COPY_INCREMENTS, LAST_MEAN = range(len(ASSUMPTIONS))
REFERENCE_BASED = JUMP_TO_REFERENCE, COPY_REFERENCE, COPY_INCREMENTS
_IN_WORDS = (
    "are missing at random",
    "jump to reference ({})",
    "copy reference ({})",
    "copy increments in reference ({})",
    "carry the last mean forward",
)


class EventRule(NamedTuple):
    reason: str | None  # None for every reason that has no rule of its own
    assumption: int
    replaces: bool


@dataclass(frozen=True, eq=False)
class Estimand:
    """The arrays have an entry for each patient. Gaps before an event are missing at random."""

    layout: Layout
    rules: tuple[EventRule, ...]
    reference_arm: int | None  # a code of the first treatment, if any rule refers to it
    first: Indices  # the first period that the event affects; with none, the number of periods
    assumption: Indices  # a place in ASSUMPTIONS; MAR with no event
    reference: Indices  # the arm whose means are borrowed; their own, if none are
    replaced: Mask  # whether values seen after the event are replaced (hypothetical), or kept

    @classmethod
    def of(
        cls, layout: Layout, assume: str | None = None, reference: Level | None = None
    ) -> "Estimand":
        """`assume` takes the place of all the design's assumptions, and None leaves them."""
        if assume is not None:
            require_choice("assume", assume, ASSUMPTIONS)
        rules, rule_of = _rules(layout, assume)
        arm = _reference_arm(layout, rules, reference)
        if reference is not None and assume is None and arm is None:
            raise SettingError(
                "No assumption refers to the reference arm; give it together with one that does, "
                "such as assume='jump-to-reference'."
            )
        first = _first_affected(layout)
        has_event = first < layout.times.size
        assumption = np.where(has_event, np.array([r.assumption for r in rules])[rule_of], MAR)
        replaced = has_event & np.array([rule.replaces for rule in rules])[rule_of]
        borrowed = layout.arms
        if arm is not None:
            borrowed = np.where(np.isin(assumption, REFERENCE_BASED), arm, borrowed)
        return cls(layout, rules, arm, first, assumption, borrowed, replaced)

    def taking(self, rows: Indices, clusters: Indices | None = None) -> "Estimand":
        return replace(
            self,
            layout=self.layout.taking(rows, clusters),
            first=self.first[rows],
            assumption=self.assumption[rows],
            reference=self.reference[rows],
            replaced=self.replaced[rows],
        )

    @property
    def departs(self) -> Mask:
        """Those whose means differ from missing at random, which the reference arm's do not."""
        return np.asarray((self.reference != self.layout.arms) | (self.assumption == LAST_MEAN))

    def analysed_values(self) -> Matrix:
        """The layout's values, less those that a hypothetical strategy replaces."""
        return self._blank_after_event(self.replaced)

    def modelled_values(self) -> Matrix:
        """What an imputation model is fitted to: after an event, only values kept under MAR."""
        return self._blank_after_event(self.replaced | (self.assumption != MAR))

    def _blank_after_event(self, patients: Mask) -> Matrix:
        values = self.layout.values.copy()
        for index in self.layout.visit_slots:
            values[index, patients & (self.first <= self.layout.period_of(index))] = np.nan
        return values

    def touched(self) -> dict[str, tuple[int, int]]:
        """For each assumption, how many values of the outcome it fills, and of how many patients.

        The reference arm's count as missing at random, since they follow their own arm.
        """
        layout, values = self.layout, self.analysed_values()
        counts = np.zeros((len(ASSUMPTIONS), layout.patients), np.int64)
        for index in filter(layout.period_of, layout.outcome_slots):
            period = layout.period_of(index)
            gap = np.isnan(values[index]) & paths.may_apply(layout, index)
            governing = np.where(self.departs & (self.first <= period), self.assumption, MAR)
            counts[governing, np.arange(layout.patients)] += gap
        stated = sorted({MAR, *(rule.assumption for rule in self.rules)})
        return {ASSUMPTIONS[a]: (int(counts[a].sum()), int((counts[a] > 0).sum())) for a in stated}

    def in_words(self, min_cell: int = 1) -> str:
        """Some sentences on the events. No count in them rests on under `min_cell` patients."""
        events, (default, *others) = self.layout.design.intercurrent, self.rules
        column = events.time or events.visit
        event = f"the intercurrent event ({column})" if column else "dropout"
        reasons: dict[str, list[str]] = {}
        for rule in others:
            reasons.setdefault(self._handling(rule), []).append(str(rule.reason))
        reasons.pop(self._handling(default), None)
        sentences = [
            f"After {event} for {' or '.join(names)}, {handling}."
            for handling, names in reasons.items()
        ]
        opening = "For any other reason" if reasons else f"After {event}"
        sentences += [f"{opening}, {self._handling(default)}.", "Other gaps are missing at random."]
        return " ".join([*sentences, self._counts_in_words(min_cell)])

    def _handling(self, rule: EventRule) -> str:
        events = self.layout.design.intercurrent
        arm = "" if self.reference_arm is None else self.layout.arm_names[self.reference_arm]
        words = f"missing values {_IN_WORDS[rule.assumption].format(arm)}"
        if not (events.time or events.visit):
            return words
        fate = "replaced likewise (hypothetical)" if rule.replaces else "kept (treatment policy)"
        return f"{words}, and values that were seen are {fate}"

    def _counts_in_words(self, min_cell: int) -> str:
        """If one count is withheld, all are, since the total would give it away."""
        touched = self.touched()
        if any(few(patients, min_cell) for _, patients in touched.values()):
            return f"Some assumption holds for under {min_cell} patients, so no count is given."
        counts = ", ".join(f"{values:,} by {name}" for name, (values, _) in touched.items())
        return f"Missing values of {self.layout.outcome_variable or 'the variables'}: {counts}."


def _rules(layout: Layout, assume: str | None) -> tuple[tuple[EventRule, ...], Indices]:
    """The default rule and then each reason's, and the place among them of each patient's."""
    events = layout.design.intercurrent

    def rule(reason: str | None, own: DeclaredReason) -> EventRule:
        assumption = ASSUMPTIONS.index(assume or own.assume or events.assume)
        return EventRule(reason, assumption, (own.strategy or events.strategy) == "hypothetical")

    rules, rule_of = [rule(None, DeclaredReason())], np.zeros(layout.patients, np.int64)
    for reason, own in events.reasons.items():
        assert layout.event_reason is not None
        column = layout.slots[layout.event_reason].column
        if (code := column.code_of(reason)) is None:
            raise SettingError(
                f"No patient has the reason {reason!r} in {column.name!r}; use "
                f"{listed(column.levels, 12)}, or declare its levels as the variable's type."
            )
        rule_of[layout.values[layout.event_reason] == code] = len(rules)
        rules.append(rule(reason, DeclaredReason(assume=own) if isinstance(own, str) else own))
    if len(layout.stages) > 1:
        for each in rules:
            if each.assumption != MAR or each.replaces:
                name = "A hypothetical strategy" if each.replaces else ASSUMPTIONS[each.assumption]
                raise SettingError(f"{name} is for a trial of one stage; use delta for others.")
    return tuple(rules), rule_of


def _reference_arm(layout: Layout, rules: tuple[EventRule, ...], given: Level | None) -> int | None:
    name = layout.design.intercurrent.reference if given is None else given
    referring = [ASSUMPTIONS[r.assumption] for r in rules if r.assumption in REFERENCE_BASED]
    if not referring:
        return None
    if not layout.stages:
        raise SettingError(f"{referring[0]} is for a trial of one stage; use delta for others.")
    column = layout.slots[layout.stages[0].treatment].column
    if name is None:
        raise SettingError(
            f"Give {referring[0]} together with the reference arm: one of {listed(column.levels)}."
        )
    if (arm := column.code_of(name)) is None:
        raise SettingError(f"The reference cannot be {name!r}; use {listed(column.levels)}.")
    return arm


def _first_affected(layout: Layout) -> Indices:
    """A patient with a reason, but no recorded time, has the event on dropping out."""
    dropout = paths.dropout_period(layout)
    if layout.event_period is None:
        return dropout
    otherwise = np.full(layout.patients, layout.times.size)
    if layout.event_reason is not None:
        otherwise = np.where(np.isnan(layout.values[layout.event_reason]), otherwise, dropout)
    return np.where(np.isnan(layout.event_period), otherwise, layout.event_period).astype(np.int64)
