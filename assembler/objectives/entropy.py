"""The objective H(A | X): the entropy that a form's scores are expected to leave in the abilities.

Where only some abilities T are of interest, I(T; X_j | X) = I(A; X_j | X) - I(A; X_j | X, T). The second term
is the first with perfect items for T added to the form, so one engine serves both.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from assembler.arrays import Array, entropy
from assembler.items.tables import ItemTables
from assembler.objectives.examinees import Sample, every_pattern, pattern_count, sweep
from assembler.objectives.gains import Candidates, Removals
from assembler.objectives.posterior import Evidence, Posteriors
from assembler.objectives.tree import Layout, Tree, plan

Items = Sequence[int]

_FOCUS_PATTERNS = 1024
_SMALL_TREE_ENTRIES = 1000
_SHARED_TREE_ENTRIES = 20_000
_EXACT_TREE_ENTRIES = 2**15
_EXACT_WORK = 2**25
_EXACT_PATTERNS = 2**20
_FLOOR = 1e-6
_SEARCH, _DRAWS = 1, 2


class ExpectedEntropy:
    def __init__(self, tables: ItemTables, focus: Sequence[int] | None = None, seed: int = 0) -> None:
        self.model = tables.model
        self.seed = seed
        self.items = len(tables)
        self.partial = focus is not None and len(set(focus)) < len(self.model.names)
        self.focus = (
            tuple(sorted(set(focus))) if focus is not None and self.partial else tuple(range(len(self.model.names)))
        )
        self.tables = tables.revealing(self.focus) if self.partial else tables
        self.revealers = list(range(len(tables), len(self.tables)))
        self.joint_focus = self.partial and self.model.patterns(self.focus) <= _FOCUS_PATTERNS
        """Whether the abilities of interest are few enough to be put in one clique."""
        self._sample: Sample | None = None
        self._layouts: dict[frozenset[tuple[int, ...]], Layout] = {}
        self._last_tree: Tree | None = None
        self._candidates: tuple[tuple[object, ...], Candidates] | None = None

    @cached_property
    def softened(self) -> ItemTables:
        return self.tables.softened(_FLOOR)

    @cached_property
    def _pool_layout(self) -> Layout:
        return self._plan(range(self.items))

    @cached_property
    def _pool_tree(self) -> Tree:
        return Tree(self.model, self._pool_layout)

    def _plan(self, items: Items) -> Layout:
        scopes = {self.tables.scopes[item] for item in items}
        key = frozenset(scopes | {self.focus} if self.joint_focus else scopes)
        if key not in self._layouts:
            self._layouts[key] = plan(self.model, key)
        return self._layouts[key]

    def tree(self, form: Items) -> Tree:
        """A smallest tree for this form alone."""
        if self._pool_layout.entries <= 64 or self.model.profiles is not None:
            return self._pool_tree
        layout = self._plan(form)
        return self._pool_tree if self._pool_layout.entries <= layout.entries else Tree(self.model, layout)

    def _tree_with(self, form: Items, candidates: Items, most: int) -> Tree | None:
        """A tree of at most so many entries that holds the candidates too."""
        if self._pool_layout.entries <= _SMALL_TREE_ENTRIES or self.model.profiles is not None:
            return self._pool_tree
        layout = self._plan([*form, *candidates])
        return self._built(layout) if layout.entries <= most else None

    def _built(self, layout: Layout) -> Tree:
        if self._last_tree is None or self._last_tree.layout != layout:
            self._last_tree = Tree(self.model, layout)
        return self._last_tree

    def sample(self, count: int) -> Sample:
        """The examinees that searches share. Reports use others, since a search's own flatter its form."""
        if self._sample is None or self._sample.count < count:
            self._sample = Sample(self.tables, max(count, 2**14), [self.seed, _SEARCH])
        return self._sample

    def listable(self, form: Items, work: int = _EXACT_WORK) -> bool:
        """Whether the form's score patterns are few enough for an exact value."""
        patterns = pattern_count(self.tables, [*form, *([] if self.joint_focus else self.revealers)])
        return patterns <= _EXACT_PATTERNS and patterns * self._plan(form).entries <= work

    def personal(self, found: Posteriors) -> Array:
        """Each examinee's entropy, over the abilities of interest where they share a clique."""
        return entropy(found.marginal(self.focus), 0) if self.joint_focus else found.entropy

    def exact(self, form: Items) -> float:
        def mean(items: Items) -> float:
            evidence = Evidence(tree, self.tables, items)
            scores = every_pattern(self.tables, items)
            return float(sum(sweep(evidence, scores, True, lambda found, weights, _: self.personal(found) @ weights)))

        tree = self.tree(form)
        hidden = mean([*form, *self.revealers]) if self.partial and not self.joint_focus else 0.0
        return max(0.0, mean(form) - hidden)

    @cached_property
    def prior(self) -> float:
        if self.listable([]):
            return self.exact([])
        return float(self.simulated([], self.sample(2**17), 2**17).mean())

    def simulated(self, form: Items, sample: Sample, count: int, precise: bool = False) -> Array:
        """For each simulated examinee, a number whose mean is the entropy left."""

        def each(items: Items, part: str) -> Array:
            evidence = Evidence(tree, self.tables, items, np.float64 if precise else np.float32)
            parts = sweep(
                evidence,
                sample.scores(items, count),
                False,
                lambda found, *_: self.personal(found) if part == "entropy" else found.log_evidence,
            )
            return np.concatenate(parts).astype(float)

        tree = self.tree(form)
        if self.partial and not self.joint_focus:  # -log P(true abilities of interest | scores)
            return each(form, "evidence") - each([*form, *self.revealers], "evidence")
        return each(form, "entropy")

    def value(self, form: Items, count: int) -> float:
        """The entropy left, for comparing forms: exact where that is no dearer than `count` examinees."""
        if pattern_count(self.tables, [*form, *self.revealers]) <= count:
            return self.exact(form)
        return float(self.simulated(form, self.sample(count), count).mean())

    def difference(self, form: Items, other: Items, count: int) -> float:
        """How much more entropy `other` leaves, as gains on the items in common. Precise where few items differ."""
        common = [item for item in form if item in other]

        def chained(items: Items) -> float:
            extra = [item for item in items if item not in common]
            return sum(float(self.gains([*common, *extra[:at]], [item], count)[0]) for at, item in enumerate(extra))

        return chained(form) - chained(other)

    def exact_gains(self, form: Items, candidates: Items, of_all: bool = False) -> Array | None:
        """Each candidate's exact gain, or None where that is too dear. `of_all` counts every ability."""
        tree = self._tree_with(form, candidates, _EXACT_TREE_ENTRIES)
        extra = [] if of_all else self.revealers
        if tree is None or pattern_count(self.tables, [*form, *extra]) * (tree.entries + len(candidates)) > _EXACT_WORK:
            return None
        gains = self._gains(tree, form, candidates, None)
        return gains - self._gains(tree, [*form, *extra], candidates, None) if extra else gains

    def gains(self, form: Items, candidates: Items, count: int) -> Array:
        """Each candidate's gain: exact where that is no dearer than `count` examinees."""
        if pattern_count(self.tables, [*form, *self.revealers]) <= count:
            if (exact := self.exact_gains(form, candidates)) is not None:
                return exact
        tree = self._tree_with(form, candidates, _SHARED_TREE_ENTRIES) or self.tree(form)
        gains = self._gains(tree, form, candidates, count)
        return gains - self._gains(tree, [*form, *self.revealers], candidates, count) if self.partial else gains

    def _gains(self, tree: Tree, form: Items, candidates: Items, count: int | None) -> Array:
        dtype = np.float64 if count is None else np.float32
        evidence = Evidence(tree, self.tables, form, dtype)
        scores = every_pattern(self.tables, form) if count is None else self.sample(count).scores(form, count)
        if not all(tree.covers(self.tables.scopes[item]) for item in candidates):
            from assembler.objectives.drawn import DrawnCandidates

            drawn = DrawnCandidates(self.tables, candidates)
            evidence.batch = min(evidence.batch, 512)

            def from_draws(found: Posteriors, weights: Array, batch: slice) -> Array:
                return drawn.gains(found, weights, np.random.default_rng([self.seed, _DRAWS, batch.start]))

            return np.sum(sweep(evidence, scores, False, from_draws), 0)
        key = (tree, dtype, *candidates)
        if self._candidates is None or self._candidates[0] != key:
            self._candidates = key, Candidates(tree, self.tables, candidates, dtype)
        placed = self._candidates[1]
        evidence.batch = min(evidence.batch, 1024)
        return np.sum(sweep(evidence, scores, count is None, lambda found, weights, _: placed.gains(found, weights)), 0)

    def losses(self, form: Items, count: int) -> Array:
        """How much more entropy would be left without each of the form's items."""

        def of(items: Items) -> Array:
            evidence = Evidence(tree, self.softened, items, np.float32)
            exact = pattern_count(self.tables, items) <= count
            scores = every_pattern(self.tables, items) if exact else self.sample(count).scores(items, count)
            removals = Removals(evidence, len(form))
            parts = sweep(
                evidence, scores, exact, lambda found, weights, at: removals.losses(found, weights, scores[:, at])
            )
            return np.sum(parts, 0)

        tree = self.tree(form)
        return of(form) - of([*form, *self.revealers]) if self.partial else of(form)

    def affordable(self, form: Items, work: float, most: int, candidates: Items = ()) -> int:
        """How many examinees a pass over this form can have for so many state updates."""
        entries = self._plan(form).entries
        if len(candidates):
            entries = max(entries, min(self._plan([*form, *candidates]).entries, _SHARED_TREE_ENTRIES))
        cost = (entries + 4 * len(form) + len(candidates) + 20) * (2 if self.partial else 1)
        return int(np.clip(work // cost, 128, most))
