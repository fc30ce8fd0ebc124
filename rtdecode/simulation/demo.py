"""What a demonstration needs: a model of the simulated subject, and a session to decode."""

from rtdecode._core.progress import Stages, no_stages
from rtdecode.model.model import Model
from rtdecode.simulation.subject import Simulation
from rtdecode.training.trainer import train


def prepare_demo(
    training_seconds: float, unseen_seconds: float, stages: Stages = no_stages, n_channels: int = 64
) -> tuple[Model, Simulation]:
    """Train on one session of the simulated subject, and set up another.

    Parameters
    ----------
    training_seconds, unseen_seconds : float
        The lengths of the two sessions.
    stages : callable, optional
        Told of each stage of the work.
    n_channels : int, default 64

    Returns
    -------
    model : Model
    unseen : Simulation
        A session that the model was not trained on.
    """
    stages("Simulating")
    calibration = Simulation(training_seconds, n_channels, seed=0).recording()
    model = train(calibration, stages=stages, try_baseline=False)  # the simulation does not drift
    return model, Simulation(unseen_seconds, n_channels, seed=1)
