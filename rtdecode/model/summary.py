"""What there is to know about a model, as plain values for JSON or a table."""

from dataclasses import asdict
from typing import Any

from rtdecode.model.model import Model


def model_summary(model: Model) -> dict[str, Any]:
    training = {k: v for k, v in vars(model.training).items() if k != "fingerprints"}
    return {
        "kind": "model",
        "rate": model.rate,
        "channels": model.channels,
        "unit": "microvolts",
        "targets": model.targets,
        "coordinates": model.coordinates,
        "target_units": {target.name: target.unit for target in model.target_spec.targets},
        "relative_to": model.target_spec.relative_to or None,
        "lead_seconds": model.target_spec.lead_seconds,
        "smoothing_seconds": model.output.smoothing_seconds,
        "gate": model.mapping.gate and asdict(model.mapping.gate.effect),
        "features": asdict(model.features),
        "training": training | {"unnamed_channels": model.recipe.montage.n_unnamed},
    }
