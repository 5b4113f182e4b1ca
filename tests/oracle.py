"""Random small blueprints, and their answers by brute force in exact fractions. It uses none of the product's code."""

import itertools
import math
import random
from fractions import Fraction
from functools import cache

import pandas as pd

CONDITIONS = {
    "true": lambda item: True,
    "domain == 'x'": lambda item: item["domain"] == "x",
    "domain != 'x'": lambda item: item["domain"] != "x",
    "depth >= 2": lambda item: item["depth"] >= 2,
    "domain == 'y' & depth < 3": lambda item: item["domain"] == "y" and item["depth"] < 3,
    "depth %in% c(1, 3) | domain == 'z'": lambda item: item["depth"] in (1, 3) or item["domain"] == "z",
    "tags == 'p'": lambda item: "p" in item["tags"].split(";"),
    "id in ['I0', 'I1']": lambda item: item["id"] in ("I0", "I1"),
    "id in ['I2', 'I4', 'I5']": lambda item: item["id"] in ("I2", "I4", "I5"),
    "id == 'I3'": lambda item: item["id"] == "I3",
}
MODEL = {"abilities": {"A": {"probs": [0.6]}, "B": {"parents": ["A"], "probs": [0.25, 0.8]}}}
PRIOR = {(0, 0): 0.3, (0, 1): 0.1, (1, 0): 0.12, (1, 1): 0.48}
KINDS = ("entropy", "information", "maximin", "target", "none")


def exact(number):
    return Fraction(str(number))


def distance(value, rule):
    if value is None:
        return 0
    return max(exact(rule.get("min", -(10**9))) - value, value - exact(rule.get("max", 10**9)), 0)


class Problem:
    def __init__(self, seed, kinds=KINDS, forms=(1, 1, 2, 2, 3), soft=True):
        self.rng = rng = random.Random(seed)
        self.forms, self.kind = rng.choice(forms), rng.choice(kinds)
        self.items = [self._item(number) for number in range({1: 9, 2: 7}.get(self.forms, 6))]
        length = rng.randint(2, 4) if self.forms == 1 else rng.randint(1, 5 - self.forms)
        self.blueprint = {"forms": self.forms, "length": length if rng.random() < 0.6 else [length, length + 1]}
        self.blueprint["rule"] = [self._rule(f"r{number}", soft) for number in range(rng.randint(0, 3))]
        self.blueprint["objective"] = self._objective()
        if self.forms > 1 and rng.random() < 0.7:
            self.blueprint["reuse"] = self._reuse()
        if self.forms > 1 and rng.random() < 0.15:
            self.blueprint["form"] = {"2": {"length": length + 1}}
        self.cost_of_form = cache(self._cost_of_form)

    @property
    def pool(self):
        return pd.DataFrame(self.items)

    def _item(self, number):
        rng = self.rng
        return {
            "id": f"I{number}",
            "abilities": ["A", "B", "A;B"][number % 3],
            "guess": rng.choice([0, 0.1, 0.2, 0.3]),
            "slip": rng.choice([0, 0.05, 0.15, 0.25]),
            "a": round(rng.uniform(0.5, 2), 2),
            "b": round(rng.uniform(-1.5, 1.5), 2),
            "domain": "xyz"[number] if number < 3 else rng.choice("xyz"),
            "depth": rng.randint(1, 3),
            "time": rng.choice([0.1, 0.2, 0.7, 1.5, 2, -0.4]),
            "tags": "p" if number == 0 else rng.choice(["p", "q", "p;q", ""]),
            "stimulus": "S1" if number == 0 else rng.choice(["", "S1", "S2", "S3"]),
            "enemies": f"I{rng.randrange(number)}" if number and rng.random() < 0.08 else "",
        }

    def _rule(self, name, soft):
        rng = self.rng
        kind = rng.choice("count count count share sum mean information include exclude enemies together".split())
        rule = {"name": name, "allow_empty": True}
        subject = {"sum": "time", "mean": "time", "information": 0.5, "include": rng.choice(list(CONDITIONS)[-3:])}
        rule[kind] = subject.get(kind, rng.choice(list(CONDITIONS)))
        if kind in ("share", "sum", "mean") and rng.random() < 0.4:
            rule["where"] = rng.choice(list(CONDITIONS))
        if rng.random() < 0.3:
            rule["per"] = rng.choice(["domain", "tags", "stimulus", "stimulus", "abilities"])
        elif kind == "count" and rng.random() < 0.25:
            rule |= {"count": "true", "unit": "stimulus"}
        steps = {"count": [0, 1, 1, 2, 3], "share": [0, 0.25, 0.34, 0.5, 0.75, 1], "information": [0.2, 0.5, 0.9, 2]}
        if kind in ("count", "share", "sum", "mean", "information"):
            low, high = sorted(rng.choices(steps.get(kind, [-0.2, 0.3, 0.9, 1.1, 2.2, 3]), k=2))
            rule |= rng.choice([{"min": low}, {"max": high}, {"min": low, "max": high}])
            if self.forms > 1 and rng.random() < 0.25:
                rule["max_difference"] = rng.choice([0, 0.3, 1])
        if soft and rng.random() < 0.25:
            rule["weight"] = rng.choice([0.5, 1, 3])
        if self.forms > 1 and rng.random() < 0.2:
            rule["forms"] = rng.choice([[1], [2], [1, 2]])
        return rule

    def _objective(self):
        rng, objective = self.rng, {"kind": self.kind}
        if self.kind == "entropy":
            return objective | ({"abilities": ["B"]} if rng.random() < 0.3 else {})
        if self.kind == "none":
            return objective
        objective |= {"column": "time"} if rng.random() < 0.4 else {"theta": [-1, 0.5]}
        points = len(objective.get("theta", "x"))
        return objective | (
            {"target": [rng.choice([0.5, 0.85, 1.4]) for _ in range(points)]} if self.kind == "target" else {}
        )

    def _reuse(self):
        rng = self.rng
        options = [
            {"max_uses": 2},
            {"max_shared": 1},
            {"min_shared": 1},
            {"min_uses": 1},
            {"min_uses": 1, "max_uses": 2},
        ]
        table = dict(rng.choice([*options, {"min_shared": 1, "max_shared": 1, "max_uses": 3}]))
        return table | rng.choice([{}, {}, {"anchors": "id == 'I3'"}, {"where": "id in ['I2', 'I4', 'I5']"}])

    @staticmethod
    def information(item, theta):
        chance = 1 / (1 + math.exp(-item["a"] * (theta - item["b"])))
        return item["a"] ** 2 * chance * (1 - chance)

    def _groups(self, rule, matching, held):
        per = rule.get("per")
        if per is None:
            return {None: matching}
        names = {
            tag
            for item in {"stimulus": held, "abilities": self.items}.get(per, matching)
            for tag in item[per].split(";")
        }
        return {name: [item for item in matching if name in item[per].split(";")] for name in names if name}

    def measured(self, rule, form):
        """For each group of the rule: its value and its distance from the bounds."""
        held = [self.items[index] for index in form]
        if rule.get("unit") == "stimulus":
            count = len({item["stimulus"] for item in held} - {""})
            return {None: (count, distance(count, rule))}
        kind = next(key for key in rule if key not in ("name", "allow_empty"))
        base = [item for item in self.items if CONDITIONS[rule.get("where", "true")](item)]
        found = {}
        for group, members in self._groups(rule, list(filter(CONDITIONS.get(rule[kind], bool), base)), held).items():
            inside, size = [item for item in members if item in held], len(members)
            value, among = len(inside), sum(item in held for item in base)
            if kind == "share":
                value = Fraction(value, among) if among else None
            elif kind in ("sum", "mean"):
                total = sum(exact(item["time"]) for item in inside)
                value = total if kind == "sum" else total / value if value else None
            elif kind == "information":
                value = Fraction(sum(self.information(item, 0.5) for item in inside))
            count = len(inside)
            logical = {
                "include": size - count,
                "exclude": count,
                "enemies": max(count - 1, 0),
                "together": min(count, size - count),
            }
            found[group] = value, logical.get(kind, distance(value, rule))
        return found

    def judge_form(self, number, form):
        """None if a hard rule is broken, or else the violation and the values that are compared between forms."""
        length = self.blueprint.get("form", {}).get(str(number), self.blueprint).get("length", [1, 99])
        ids = {self.items[index]["id"] for index in form}
        if not (len(form) == length if isinstance(length, int) else length[0] <= len(form) <= length[1]):
            return None
        if any(self.items[index]["enemies"] in ids for index in form):
            return None
        violation, values = 0, {}
        for rule in self.blueprint["rule"]:
            for group, (value, gap) in (
                self.measured(rule, form).items() if number in rule.get("forms", [number]) else ()
            ):
                if gap and "weight" not in rule:
                    return None
                violation += gap * exact(rule.get("weight", 0))
                if "max_difference" in rule and value is not None:
                    values[rule["name"], group] = value
        return violation, values

    def reuse_holds(self, forms):
        table = self.blueprint.get("reuse", {})
        anchors = {
            at for at, item in enumerate(self.items) if "anchors" in table and CONDITIONS[table["anchors"]](item)
        }
        covered = {at for at, item in enumerate(self.items) if CONDITIONS[table.get("where", "true")](item)} - anchors
        sharing = "min_shared" in table or "max_shared" in table
        least = table.get("min_uses", 0)
        most = table.get("max_uses", least or (99 if sharing else 1))
        for index in range(len(self.items)):
            uses = sum(index in form for form in forms)
            if not (
                uses == len(forms) if index in anchors else least <= uses <= most if index in covered else uses <= 1
            ):
                return False
        shared = (len(set(first) & set(second) & covered) for first, second in itertools.combinations(forms, 2))
        return all(table.get("min_shared", 0) <= count <= table.get("max_shared", 99) for count in shared)

    def judge(self, forms, judged=None):
        """None for invalid forms, or else their violation."""
        judged = judged or [self.judge_form(number, form) for number, form in enumerate(forms, 1)]
        if None in judged or not self.reuse_holds(forms):
            return None
        violation = sum(own for own, _ in judged)
        for key in {key for _, values in judged for key in values}:
            rule = next(rule for rule in self.blueprint["rule"] if rule["name"] == key[0])
            values = [own[key] for _, own in judged if key in own]
            gap = max(max(values) - min(values) - exact(rule["max_difference"]), 0)
            if gap and "weight" not in rule:
                return None
            violation += gap * exact(rule.get("weight", 0))
        return violation

    def _cost_of_form(self, form):
        objective, held = self.blueprint["objective"], [self.items[index] for index in form]
        if self.kind == "entropy":
            return self._entropy(held, "abilities" in objective)
        totals = [sum(self.information(item, theta) for item in held) for theta in objective.get("theta", [])]
        totals = totals or [sum(item["time"] for item in held)]
        if self.kind == "target":
            return max(abs(total - target) for total, target in zip(totals, objective["target"], strict=True))
        return {"information": -sum(totals), "maximin": -min(totals), "none": 0}[self.kind]

    @staticmethod
    def _entropy(held, only_b):
        total = 0
        for scores in itertools.product((0, 1), repeat=len(held)):
            joint = {}
            for (a, b), chance in PRIOR.items():
                for item, score in zip(held, scores, strict=True):
                    right = 1 - item["slip"] if {"A": a, "B": b, "A;B": a and b}[item["abilities"]] else item["guess"]
                    chance *= right if score else 1 - right
                joint[b if only_b else (a, b)] = joint.get(b if only_b else (a, b), 0) + chance
            total -= sum(chance * math.log(chance / sum(joint.values())) for chance in joint.values() if chance)
        return total

    def cost(self, forms):
        costs = [self.cost_of_form(tuple(sorted(form))) for form in forms]
        return sum(costs) if self.kind == "information" else max(costs)

    def valid_sets(self):
        everything = range(len(self.items))
        subsets = [form for size in everything for form in itertools.combinations(everything, size + 1)]
        choices = [
            [(form, judged) for form in subsets if (judged := self.judge_form(number, form)) is not None]
            for number in range(1, self.forms + 1)
        ]
        for chosen in itertools.product(*choices):
            forms, judged = zip(*chosen, strict=True)
            if (violation := self.judge(forms, judged)) is not None:
                yield forms, violation

    def best(self):
        """The least violation and the least cost with it, or None if no forms are valid."""
        found = ((round(float(violation), 9), self.cost(forms)) for forms, violation in self.valid_sets())
        return min(found, default=None)


def disagreement(problem, result):
    """What is wrong with the product's result, or None."""
    best, sign = problem.best(), -1 if problem.kind in ("information", "maximin") else 1
    if best is None or not result.forms:
        return (
            None
            if (result.status == "infeasible") == (best is None) and not result.forms
            else f"status {result.status}"
        )
    forms = [[int(item[1:]) for item in form.items] for form in result.forms]
    violation, cost = problem.judge(forms), problem.cost(forms)
    if violation is None or len(forms) != problem.forms:
        return "invalid forms"
    if abs(result.violation - violation) > 1e-7 or violation > best[0] + 1e-7:
        return f"violation {result.violation}, truly {float(violation)}, least {best[0]}"
    if problem.kind != "none" and abs(sign * result.objective - cost) > 1e-8:
        return f"objective {result.objective}, truly {sign * cost}"
    if result.status == "optimal" and cost > best[1] + 1e-6:
        return f"called optimal at {cost}, but {best[1]} exists"
    if (result.bound is None) != (problem.kind == "none" or violation > 0):
        return f"bound {result.bound} with violation {float(violation)}"
    if result.bound is not None and sign * result.bound > best[1] + 1e-6:
        return f"bound {result.bound} excludes {sign * best[1]}"
    return None
