"""Experiments: starting one, reading it and ending it."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Path
from pydantic import BaseModel, Field

from cdlcca_inference.experiments import start_experiment
from cdlcca_service.fields import Form, Number
from cdlcca_service.service import TheService
from cdlcca_store.experiments import POPULAR
from cdlcca_store.experiments.experiments import ArmCounts
from cdlcca_store.experiments.lift import Lift, LiftVerdict

router = APIRouter(tags=["Experiments"])

TargetInPath = Annotated[str, Path(examples=["music"])]


class Split(Form):
    """How an experiment is to split the users."""

    control: str
    """`popular`, or the name of one of the target's models."""
    share: Annotated[Number, Field(gt=0, lt=1)]
    """The share of users who get the control's lists."""


class Experiment(BaseModel):
    """A running experiment: its target, its control, the control's share of users, and its start."""

    target: str
    control: str
    share: float
    started: datetime


class Experiments(BaseModel):
    """The experiments that are running."""

    experiments: list[Experiment]


class Arms(BaseModel):
    """The users and picks of each arm."""

    control: ArmCounts
    active: ArmCounts


class ReadOut(Experiment):
    """How an experiment stands: its arms, the active arm's lift, and what that shows."""

    arms: Arms
    lift: Lift
    verdict: LiftVerdict


@router.get("/admin/experiments")
def list_experiments(service: TheService) -> Experiments:
    """The experiments that are running."""
    return Experiments.model_validate({"experiments": map(vars, service.store.experiments.all().values())})


@router.put("/admin/experiments/{target}")
async def put_experiment(
    target: TargetInPath,
    split: Annotated[Split, Body(examples=[{"control": POPULAR, "share": 0.1}])],
    service: TheService,
) -> Experiment:
    """Gives a share of users, always the same ones, the control's lists. A change restarts the counts."""
    started = await service.change(
        lambda: start_experiment(service.store, target, split.control, split.share)
    )
    return Experiment.model_validate(vars(started))


@router.get("/admin/experiments/{target}")
def read_experiment(target: TargetInPath, service: TheService) -> ReadOut:
    """Each arm's users and picks, and the active arm's lift with its 95% interval."""
    found = service.store.experiments.read_out(target)
    return ReadOut.model_validate(asdict(found) | vars(found.experiment) | {"verdict": found.verdict})


@router.delete("/admin/experiments/{target}", status_code=204)
async def end_experiment(target: TargetInPath, service: TheService) -> None:
    """Gives everyone the active model's lists again. The read-out goes with the experiment."""
    await service.change(lambda: service.store.experiments.end(target))
