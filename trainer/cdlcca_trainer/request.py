"""What to train: from the domains that someone named to each target's sources and settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cdlcca_models.data.domain import DomainData, count_shared
from cdlcca_models.settings import FitSettings, SettingsError
from cdlcca_store import InvalidError, ModelRecord, Store
from cdlcca_store.domains import pick


@dataclass(frozen=True)
class Plan:
    """One model to fit."""

    target: str
    sources: list[str]
    dropped: list[str]
    overrides: dict[str, float]  # set by hand
    tuned: dict[str, float]

    @property
    def settings(self) -> FitSettings:
        """The settings to fit with. Those that were set by hand win over tuned ones."""
        return FitSettings.of(self.tuned | self.overrides)


@dataclass(frozen=True)
class TrainingRequest:
    """What someone has asked to train.

    With nothing named, it is a model for every domain, from every other that shares users with it.
    """

    targets: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()  # beside those that the target's active model has
    without: tuple[str, ...] = ()  # dropped until named as a source again
    settings: Mapping[str, str] = field(default_factory=dict)  # kept until set to "default"
    activate: bool = True
    tune: bool = False
    scheduler: str | None = None  # in place of the setting

    def check(self, store: Store) -> None:
        """Refuses a request whose names or settings are wrong for the `store`, without reading ratings."""
        domains = store.domains.all()
        for name in (*self.targets, *self.sources, *self.without):
            pick(domains, name)
        if both := set(self.sources) & set(self.without):
            raise InvalidError(f"The domain {min(both)} is named both as a source and as one to drop.")
        if len(self.targets) == 1 and self.targets == self.sources:
            raise InvalidError(
                f"The source must differ from the target: {self.targets[0]} always reads itself."
            )
        checked_settings(self.settings)

    def plans(self, domains: Mapping[str, DomainData], active: Mapping[str, ModelRecord]) -> list[Plan]:
        """Returns a plan for each target among the `domains`, carrying on from its `active` model."""
        for name in (*self.targets, *self.sources):
            if name not in domains or not domains[name].size:
                raise InvalidError(f"The domain {name} has no ratings yet. Import some, then train.")
        partners = {
            target: [name for name in sorted(domains) if name != target and count_shared(domains[name], own)]
            for target, own in sorted(domains.items())
            if own.size
        }
        if not partners:
            raise InvalidError("There are no ratings to train on. Add some with `cdlcca import DOMAIN FILE`.")
        return [
            self._plan(target, partners[target], active.get(target)) for target in self._targets(partners)
        ]

    def _targets(self, partners: Mapping[str, list[str]]) -> list[str]:
        for source in self.sources:
            strangers = [
                target for target in self.targets if target != source and source not in partners[target]
            ]
            if strangers or not partners[source]:
                other = strangers[0] if strangers else "any other domain"
                raise InvalidError(
                    f"No user has ratings in both {source} and {other}, so one cannot predict the other. "
                    "The same person must have the same user id in every domain."
                )
        reached = [
            target for target, names in partners.items() if not self.sources or {*names} & {*self.sources}
        ]
        return list(dict.fromkeys(self.targets)) or reached

    def _plan(self, target: str, partners: list[str], active: ModelRecord | None) -> Plan:
        earlier = active.metrics if active else {}
        dropped = {*earlier.get("dropped", ()), *self.without} - {*self.sources, target}
        wanted = {*self.sources, *(active.sources if active else ())} if self.sources else {*partners}
        sources = [name for name in partners if name in wanted - dropped]
        overrides = checked_settings({**earlier.get("overrides", {}), **self.settings})
        tuned = {name: value for name, value in earlier.get("tuned", {}).items() if name not in self.settings}
        return Plan(target, sources, sorted(dropped), overrides, {} if self.tune else tuned)


def checked_settings(given: Mapping[str, object]) -> dict[str, float]:
    """Returns the `given` settings as checked numbers, or raises `InvalidError`."""
    try:
        return FitSettings.overrides(given)
    except SettingsError as error:
        raise InvalidError(str(error)) from error
