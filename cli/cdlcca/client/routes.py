"""Every route of docs/api.md, each written once for both clients."""

from collections.abc import Mapping
from types import EllipsisType
from typing import Any, Unpack
from urllib.parse import quote

import httpx

from cdlcca.arguments import Items, ListArguments, Names
from cdlcca.client import answers
from cdlcca.client.calls import Call, Route, nothing, under, whole
from cdlcca.client.values import Id, Ids, Records, listed, records


class Routes:
    """A method for each route of the service. `Client` and `AsyncClient` both inherit them."""

    @Route
    def recommend(
        self,
        user: Id | None = None,
        *,
        target: Names,
        k: int = 10,
        ratings: Records | None = None,
        source: Names | None = None,
        model: Names | None = None,
        personal: bool = True,
        **options: Unpack[ListArguments],
    ) -> Call[answers.Recommendations | answers.MixedRecommendations]:
        """Lists a user's top items.

        Args:
            user: A stored user. It may be left out if `ratings` are given.
            target: The domain to recommend in. With several, one list mixes them.
            k: How many items to list.
            ratings: Ratings that count for this call alone, each with a domain and an item.
            source: The domains whose ratings count. By default all do.
            model: A kept model to answer from, in place of its target's active one.
            personal: False gives the popular list.
            **options: The page, the filters and the re-ranking: see `ListArguments`. In `exclude` and
                `candidates`, an item may be a mapping with its `domain` and `item`.

        Returns:
            The list, best first. It is a `MixedRecommendations` if there are several targets.
        """
        fields = _about(user, target, ratings, source, model) | _options(options)
        # Long lists go in a body, which has room for them. The service answers a GET sooner.
        method = "POST" if fields.keys() & {"ratings", "exclude", "candidates", "category"} else "GET"
        fields |= {"k": k, "personal": personal}
        is_mixed = len(set(listed(target) or ())) > 1
        shape = answers.MixedRecommendations if is_mixed else answers.Recommendations
        return Call(method, "/recommend", whole(shape), fields)

    @Route
    def predict(
        self,
        user: Id | None = None,
        *,
        target: str,
        items: Ids,
        ratings: Records | None = None,
        source: Names | None = None,
        model: str | None = None,
    ) -> Call[answers.Predictions]:
        """Scores some items for one user.

        Args:
            user: A stored user. It may be left out if `ratings` are given.
            target: The items' domain.
            items: The items' ids.
            ratings: Ratings that count for this call alone, each with a domain and an item.
            source: The domains whose ratings count. By default all do.
            model: A kept model to answer from, in place of the active one.

        Returns:
            The scores and predicted ratings, in the order asked.
        """
        fields = _about(user, target, ratings, source, model) | {"items": listed(items)}
        return Call("POST", "/predict", whole(answers.Predictions), fields)

    @Route
    def similar(
        self,
        domain: str,
        item: Id,
        *,
        target: str | None = None,
        k: int = 10,
        user: Id | None = None,
        model: str | None = None,
        **options: Unpack[ListArguments],
    ) -> Call[answers.SimilarItems]:
        """Lists the items that go with one item.

        Args:
            domain: The item's domain.
            item: The item's id.
            target: The domain to look in. By default it is the item's own.
            k: How many items to list.
            user: A user whose items are left out.
            model: A kept model to answer from, in place of the active one.
            **options: The page, the filters and the re-ranking: see `ListArguments`.

        Returns:
            The list, best first.
        """
        fields = _options(options)
        if fields.get("candidates") == []:  # a query has no empty list, so allow one item and exclude it
            fields |= {"candidates": [item], "exclude": [item]}
        fields |= _given(domain=domain, item=item, target=target, k=k, user=user, model=model)
        return Call("GET", "/similar", whole(answers.SimilarItems), fields)

    @Route
    def basket(
        self,
        items: Records,
        *,
        target: str | None = None,
        k: int = 10,
        user: Id | None = None,
        model: str | None = None,
        **options: Unpack[ListArguments],
    ) -> Call[answers.BasketItems]:
        """Lists the items that go with a whole basket, as `POST /similar` does.

        Args:
            items: The basket. Each entry has a `domain` and an `item`.
            target: The domain to look in. It is needed if the basket has items of several domains.
            k: How many items to list.
            user: A user whose items are left out.
            model: A kept model to answer from, in place of the active one.
            **options: The page, the filters and the re-ranking: see `ListArguments`.

        Returns:
            The list, best first, without the basket.
        """
        fields = _options(options) | _given(items=records(items), target=target, k=k, user=user, model=model)
        return Call("POST", "/similar", whole(answers.BasketItems), fields)

    @Route
    def explain(
        self,
        user: Id | None = None,
        *,
        target: str,
        item: Id,
        ratings: Records | None = None,
        source: Names | None = None,
        model: str | None = None,
    ) -> Call[answers.Explanation]:
        """Splits an item's score among a user's ratings.

        Args:
            user: A stored user. It may be left out if `ratings` are given.
            target: The item's domain.
            item: The item's id.
            ratings: Ratings that count for this call alone, each with a domain and an item.
            source: The domains whose ratings count. By default all do.
            model: A kept model to answer from, in place of the active one.

        Returns:
            The score, its baseline, and each rating's contribution, highest first.
        """
        fields = _about(user, target, ratings, source, model) | {"item": item}
        return Call("GET" if ratings is None else "POST", "/explain", whole(answers.Explanation), fields)

    @Route
    def rate(self, ratings: Records) -> Call[answers.Stored]:
        """Stores all of the ratings or none.

        Args:
            ratings: Each has a user, a domain and an item, and may have a rating, an event and a timestamp.

        Returns:
            How many were stored. Its `ignored` and `reasons` tell of those that changed nothing.
        """

        def read(reply: httpx.Response) -> answers.Stored:
            return answers.Stored(under("stored", int)(reply), reply.json().get("reasons"))

        return Call("POST", "/ratings", read, {"ratings": records(ratings)})

    @Route
    def ratings(self, user: Id, domain: str | None = None) -> Call[list[answers.Rating]]:
        """Returns a `user`'s ratings and events, in one `domain` or in all."""
        fields = _given(user=user, domain=domain)
        return Call("GET", "/ratings", under("ratings", list[answers.Rating]), fields)

    @Route
    def delete_rating(self, user: Id, domain: str, item: Id, event: str | None = None) -> Call[None]:
        """Deletes all that a `user` has of an `item` in a `domain`, or only their events of one name."""
        return Call(
            "DELETE",
            "/ratings",
            nothing,
            {"user": user, "domain": domain, "item": item} | _given(event=event),
        )

    @Route
    def merge_users(self, visitor: Id, into: Id) -> Call[int]:
        """Moves a `visitor`'s ratings and events `into` another user's, and returns how many there were."""
        return Call("POST", "/users/merge", under("moved", int), {"from": visitor, "into": into})

    @Route
    def delete_user(self, user: Id) -> Call[None]:
        """Deletes a `user`'s ratings and events in every domain, for good."""
        return Call("DELETE", "/users", nothing, {"user": user})

    @Route
    def users(
        self, domain: str | None = None, *, search: str | None = None, k: int | None = None
    ) -> Call[list[str]]:
        """Returns the first `k` user ids that start with `search`.

        Only users with a rating count: in `domain` if it is given, and otherwise in any.
        """
        fields = _given(domain=domain, search=search, k=k)
        return Call("GET", "/admin/users", under("users", list[str]), fields)

    @Route
    def domains(self) -> Call[list[answers.DomainFacts]]:
        """Returns every domain, with its settings, size and active model."""
        return Call("GET", "/domains", under("domains", list[answers.DomainFacts]))

    @Route
    def put_domain(
        self,
        name: str,
        scale: tuple[float, float] | EllipsisType | None = ...,
        *,
        events: Mapping[str, float] | EllipsisType = ...,
        keep_days: float | EllipsisType | None = ...,
        counts: bool | EllipsisType | None = ...,
    ) -> Call[answers.Domain]:
        """Makes a domain, or changes the settings that are given.

        Args:
            name: The domain.
            scale: The lowest and the highest rating, or None for clicks and purchases.
            events: The weight of every event that the domain takes, by name.
            keep_days: How long to keep events, or None to keep them for ever.
            counts: Whether the ratings are counts, such as plays, or None to have that detected.

        Returns:
            The domain as it now stands.
        """
        settings = {"scale": scale, "events": events, "keep_days": keep_days, "counts": counts}
        given = {setting: value for setting, value in settings.items() if value is not ...}
        return Call("PUT", f"/admin/domains/{_step(name)}", whole(answers.Domain), given)

    @Route
    def items(
        self,
        domain: str,
        *,
        search: str | None = None,
        category: Names | None = None,
        where: Names | None = None,
        max_per: Names | None = None,
        k: int | None = None,
    ) -> Call[list[answers.Item]]:
        """Finds a domain's items by id, title or category.

        Args:
            domain: The domain.
            search: Words of a title or an id. With none, the popular items are listed.
            category: Only items in any of these categories.
            where: Only items whose attributes pass all of these rules, such as `stock>0`.
            max_per: Such as `brand:2`, for at most two items of one brand.
            k: How many items to list.

        Returns:
            The items, best match first.
        """
        fields = _given(domain=domain, search=search, category=listed(category), k=k)
        fields |= _given(where=listed(where), max_per=listed(max_per))
        return Call("GET", "/items", under("items", list[answers.Item]), fields)

    @Route
    def update_items(self, items: Records) -> Call[int]:
        """Describes all of the items or none, and counts them.

        Args:
            items: Each has a `domain` and an `item`, and any of `title`, `categories`, `hidden`,
                `description` and `attributes`. What is left out is kept, and None removes an attribute.
        """
        rows = [row | _given(categories=listed(row.get("categories"))) for row in records(items)]
        return Call("POST", "/admin/items", under("stored", int), {"items": rows})

    @Route
    def delete_items(self, domain: str, item: Ids) -> Call[None]:
        """Removes an `item` of a `domain` for good, or several, with everyone's ratings of them."""
        return Call("DELETE", "/admin/items", nothing, {"domain": domain, "item": listed(item)})

    @Route
    def retrain(self, *, source: str | None = None, target: str | None = None) -> Call[answers.Job]:
        """Queues a retraining of one `target` or of all, and returns the job, which `wait` can follow.

        `source` names a domain to add to the target's sources.
        """
        return Call("POST", "/admin/retrain", whole(answers.Job), _given(source=source, target=target))

    @Route
    def refresh(self) -> Call[answers.Job]:
        """Queues a refresh of the models in use, which `wait` can follow."""
        return Call("POST", "/admin/refresh", whole(answers.Job))

    @Route
    def job(self, job: str | answers.Job) -> Call[answers.Job]:
        """Returns the present state of a `job`, which may be given by its id."""
        name = job if isinstance(job, str) else job.job
        return Call("GET", f"/admin/jobs/{_step(name)}", whole(answers.Job))

    @Route
    def jobs(self, kind: str | None = None) -> Call[list[answers.Job]]:
        """Returns the latest retrainings, or with the `kind` "refresh" the latest refreshes
        that were asked for.
        """
        return Call("GET", "/admin/jobs", under("jobs", list[answers.Job]), _given(kind=kind))

    @Route
    def models(self) -> Call[list[answers.ModelVersion]]:
        """Returns every model that is kept, newest first."""
        return Call("GET", "/admin/models", under("models", list[answers.ModelVersion]))

    @Route
    def activate(
        self, model: str, *, pin: bool = False, if_active: str | None = None
    ) -> Call[answers.ModelVersion]:
        """Makes a `model` its target's active one and returns it. With `pin`, training leaves it active.

        With `if_active`, the call is refused unless that is the active model until now.
        """
        fields = _given(pin=pin, if_active=if_active)
        return Call("POST", f"/admin/models/{_step(model)}/activate", whole(answers.ModelVersion), fields)

    @Route
    def prune(self, keep: int) -> Call[list[str]]:
        """Removes all but each target's `keep` newest models, and names those removed."""
        return Call("POST", "/admin/models/prune", under("removed", list[str]), {"keep": keep})

    @Route
    def start_experiment(self, target: str, *, control: str, share: float) -> Call[answers.Experiment]:
        """Gives a `share` of users their lists of `target` from the `control`: "popular", or a model."""
        fields = {"control": control, "share": share}
        return Call("PUT", f"/admin/experiments/{_step(target)}", whole(answers.Experiment), fields)

    @Route
    def experiment(self, target: str) -> Call[answers.ReadOut]:
        """Returns the read-out of the `target`'s experiment: each arm's counts, the lift and a verdict."""
        return Call("GET", f"/admin/experiments/{_step(target)}", whole(answers.ReadOut))

    @Route
    def end_experiment(self, target: str) -> Call[None]:
        """Gives all users the `target`'s active model again."""
        return Call("DELETE", f"/admin/experiments/{_step(target)}", nothing)

    @Route
    def experiments(self) -> Call[list[answers.Experiment]]:
        """Returns the experiments that are running."""
        return Call("GET", "/admin/experiments", under("experiments", list[answers.Experiment]))

    @Route
    def health(self) -> Call[answers.Health]:
        """Returns the status `ok` if the service's process is alive."""
        return Call("GET", "/healthz", whole(answers.Health))

    @Route
    def ready(self) -> Call[answers.Health]:
        """Returns the service's status if it is ready to answer, and otherwise raises with the reason."""
        return Call("GET", "/readyz", whole(answers.Health))

    @Route
    def metrics(self) -> Call[str]:
        """Returns the service's metrics as Prometheus text."""
        return Call("GET", "/metrics", lambda reply: reply.text)


def _about(
    user: Id | None, target: Names, ratings: Records | None, source: Names | None, model: Names | None
) -> dict[str, Any]:
    rows = None if ratings is None else records(ratings)
    return _given(user=user, target=target, ratings=rows, source=listed(source), model=model)


def _options(options: ListArguments) -> dict[str, Any]:
    kinds = ListArguments.__annotations__
    if unknown := options.keys() - kinds.keys():
        raise TypeError(f"There is no argument {min(unknown)!r}.")
    lists = Items | None, Names | None
    return {name: listed(each) if kinds[name] in lists else each for name, each in _given(**options).items()}


def _given(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _step(name: str) -> str:
    """One step of a path. Its dots are escaped too, or `..` would lead to another route."""
    return quote(name, safe="").replace(".", "%2E")
