"""What a demonstration needs: a model of the simulated subject, and a session to decode."""

from rtdecode._core.progress import Stages, no_stages
from rtdecode.model.model import Model
from rtdecode.simulation.subject import Simulation
from rtdecode.training.trainer import train


def prepare_demo(
    training_seconds: float, unseen_seconds: float, stages: Stages = no_stages
) -> tuple[Model, Simulation]:
    """Train on one session of the simulated subject, and set up another.

    Parameters
    ----------
    training_seconds, unseen_seconds : float
        The lengths of the two sessions.
    stages : callable, optional
        Told of each stage of the work.

    Returns
    -------
    model : Model
    unseen : Simulation
        A session that the model was not trained on.
    """
    stages("Simulating")
    calibration = Simulation(training_seconds, seed=0).recording()
    model = train(calibration, stages=stages, try_baseline=False)  # the simulation does not drift
    return model, Simulation(unseen_seconds, seed=1)
