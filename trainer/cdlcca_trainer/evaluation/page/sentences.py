"""The results in plain words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from cdlcca_store.errors import counted
from cdlcca_trainer.evaluation.names import CD_SVD, NO_SOURCE, SD_SVD, TRENDING
from cdlcca_trainer.evaluation.results import Json
from cdlcca_trainer.measuring.metrics import FEW_USERS


def headline(pairs: Sequence[Json]) -> str:
    """Returns the report's headline for the `pairs`. Better predicted ratings alone do not count."""
    verdicts = [pair["verdict"] for pair in pairs]
    helped = verdicts.count("helps")
    if all(map(on_timeline, pairs)):
        share = f" in {helped} of {len(pairs)} pairs" if 0 < helped < len(pairs) else ""
        return f"New users’ lists {'beat' if helped else 'are not shown to beat'} a trending list{share}"
    if len(pairs) == 1:
        findings = {"helps": "improves", "no help": "does not improve", "worse than popularity": "harms"}
        finding = findings.get(verdicts[0], "is not shown to improve")
        return f"History in {pairs[0]['source']} {finding} recommendations in {pairs[0]['target']}"
    if not helped:
        return "No source is shown to improve recommendations"
    share = f"{helped} of {len(pairs)} pairs" if helped < len(pairs) else f"all {helped} pairs"
    if helped == 2 and _mutual(pairs):
        share = "both directions"
    return f"The source improves recommendations in {share}"


def conclusion(pair: Json) -> str:
    """Returns what the source is worth to someone with no rating in the target, and to someone with a few."""
    if timeline := on_timeline(pair):
        return _beside_trending(timeline)
    cold, warm = (each["differences"][NO_SOURCE] for each in (pair["cold"], pair))
    source, target = pair["source"], pair["target"]
    if not cold["ndcg"] or not warm["ndcg"]:
        return "Too few of the hidden ratings could be foreseen to measure a gain."
    if not any(each and each["mean"] for each in cold.values()):
        return f"Training found no signal in {source}, and left it out."
    errors = ""
    if cold["rmse"]:
        errors = f", and the error of predicted ratings is {_compared(cold['rmse'], 'higher', 'lower')}"
    return (
        f"With their history in {source}, the top ten of someone new to {target} is "
        f"{_compared(cold['ndcg'], 'better', 'worse')}{errors}. Once a fifth of their history in {target} "
        f"is known, the top ten is {_compared(warm['ndcg'], 'better', 'worse')}."
    ) + (
        " More shared users, or more folds, would tell more." if pair["verdict"] == "too few to tell" else ""
    )


def on_timeline(pair: Json) -> Json | None:
    """Returns the figures of a `pair` on a timeline, if it has any."""
    return pair if pair["split"] == "time" else pair["timeline"]


def for_whom(pair: Json) -> str:
    """Says which users of a `pair` the source helps, by how much they have rated on each side."""
    source, target = pair["source"], pair["target"]
    by_source, by_target = _helped(pair["cold"]["by_source_profile"]), _helped(pair["by_target_profile"])
    if not by_source and not by_target:
        return f"No group of people is clearly helped by their history in {source}."
    new = f"Of people new to {target}, it clearly helps those with {by_source} ratings in {source}."
    known = f"It clearly helps people with {by_target} known ratings in {target}."
    return " ".join(
        [
            new if by_source else f"No group of people new to {target} is clearly helped.",
            known if by_target else f"Once they have ratings in {target}, no group is clearly helped.",
        ]
    )


def _helped(bands: Sequence[Json]) -> str:
    """The sizes of profile at which the lift is clearly above zero, with adjoining bands joined."""
    spans: list[list[Any]] = []
    for band in bands:
        lift = band["differences"][NO_SOURCE]["ndcg"]
        if band["least"] and band["users"] >= FEW_USERS and lift and lift["low"] > 0:
            if spans and spans[-1][1] == band["least"] - 1:
                spans[-1][1] = band["most"]
            else:
                spans.append([band["least"], band["most"]])
    words = (f"{a} or more" if b is None else str(a) if a == b else f"{a} to {b}" for a, b in spans)
    return ", or ".join(words)


def _beside_trending(timeline: Json) -> str:
    cold, warm = (each["differences"][TRENDING]["ndcg"] for each in (timeline["cold"], timeline))
    added, target = timeline["cold"]["differences"][NO_SOURCE]["ndcg"], timeline["target"]
    if not (cold and warm and added):
        return "Too few of the latest ratings could be foreseen to measure a gain."
    new, known, by_source = (_compared(each, "better", "worse") for each in (cold, warm, added))
    return (
        f"On what came next, and beside the best trending list, the top ten is {new} for someone new to "
        f"{target}, and {known} for someone with ratings there. Once their history in {timeline['source']} "
        f"counts, a newcomer’s top ten is {by_source}."
    )


def beside_baselines(pairs: Sequence[Json]) -> str:
    """Returns the sentences that say on how many `pairs` CD-LCCA beats the paper's two baselines."""
    tests = [[pair["differences"][name]["rmse"] for name in (CD_SVD, SD_SVD)] for pair in pairs]
    tests = [each for each in tests if all(each)]
    if not tests:
        return ""
    lower = sum(all(test["high"] < 0 for test in each) for each in tests)
    higher = sum(any(test["low"] > 0 for test in each) for each in tests)
    return (
        f"Its predicted ratings clearly beat both of that paper’s baselines on {lower} of "
        f"{counted(len(tests), 'pair')}."
    ) + f" On {higher}, a baseline clearly beats it." * (higher > 0)


def change(difference: Mapping[str, float] | None) -> str:
    """Returns the mean of a relative `difference` as a percentage, or as a multiple if it is large."""
    if not difference:
        return "–"
    return f"{1 + difference['mean']:.1f}×" if difference["mean"] > 2 else _percent(difference["mean"])


def span(difference: Mapping[str, float] | None) -> str:
    """Returns the interval of a relative `difference` as two percentages, or nothing if it is None."""
    return f"{_percent(difference['low'])} to {_percent(difference['high'])}" if difference else ""


def p_value(p: float) -> str:
    """Returns the p-value `p` as the report writes it."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def chosen(choices: Sequence[Mapping[str, Any]]) -> str:
    """Returns the folds' `choices` of settings as text, with equal ones counted."""
    counts = Counter(
        ", ".join(f"{name} {value:g}" for name, value in each.items()) or "defaults" for each in choices
    )
    return "; ".join(f"{text} (×{count})" if count > 1 else text for text, count in counts.most_common())


def _mutual(pairs: Sequence[Json]) -> bool:
    return len(pairs) == 2 and (pairs[0]["source"], pairs[0]["target"]) == (
        pairs[1]["target"],
        pairs[1]["source"],
    )


def _compared(difference: Mapping[str, float], above: str, below: str) -> str:
    if difference["low"] <= 0 <= difference["high"]:
        return "not clearly different"
    return f"{abs(difference['mean']):.1%} {above if difference['mean'] > 0 else below}"


def _percent(share: float) -> str:
    return f"{share:+z.1%}".replace("-", "−")
