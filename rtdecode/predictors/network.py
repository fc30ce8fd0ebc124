"""A lab's own ONNX network as a predictor. Nothing of it is read or run until it must predict."""

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import ModelError
from rtdecode._core.parts import Longest, Part, Shape
from rtdecode.predictors.base import LinearReadout
from rtdecode.predictors.onnx_graph import (
    MOST_GRAPH_BYTES,
    checked_graph,
    inputs_of,
    onnx_package,
    shape_of,
)

State = list[Array]

N_EXAMPLES = 4

_SINGLE = 1  # ONNX's number for float32
_TOLERANCE = 1e-3  # of the largest output, for the rounding of another processor or release


class Graph:
    """A checked graph, ready to run on tensors of one shape.

    Its first input is the tensor or its newest bin, and its first output the prediction. Each
    further input is a state, which the output in the same place gives for the next step.
    """

    def __init__(self, content: bytes, tensor_shape: tuple[int, ...]) -> None:
        model = checked_graph(content)
        inputs, outputs = inputs_of(model), list(model.graph.output)
        taken, given = ([shape_of(value) or () for value in side] for side in (inputs, outputs))
        if any(value.type.tensor_type.elem_type != _SINGLE for value in (*inputs, *outputs)):
            raise ModelError("The network's inputs and outputs must be float32. Export it so.")
        if not (taken and given and taken[1:] == given[1:]):
            raise ModelError(
                f"The network takes the shapes {taken}, and gives {given}. After the features and "
                "the prediction, give it an output for each input, of the same shape: its state."
            )
        self._input_shape, *self._state_shapes = taken
        self.n_outputs = math.prod(given[0])
        self.takes_newest_bin = _takes_newest_bin(self._input_shape, tensor_shape)
        self._input_names = [value.name for value in inputs]
        self._output_names = [value.name for value in outputs]
        self._session = _session_for(model)

    def fresh_state(self) -> State:
        return [np.zeros(shape, np.float32) for shape in self._state_shapes]

    def step(self, tensor: Array, state: State) -> tuple[Array, State]:
        """If the graph fails on this input, or its state is not finite, the prediction is NaN."""
        x = tensor[..., -1] if self.takes_newest_bin else tensor
        x = np.ascontiguousarray(x, np.float32).reshape(self._input_shape)
        try:
            feed = dict(zip(self._input_names, (x, *state), strict=True))
            y, *state = self._session.run(self._output_names, feed)
            y = y.reshape(self.n_outputs)
        except Exception:  # onnxruntime's errors have no common class
            return np.full(self.n_outputs, np.nan), self.fresh_state()
        is_finite = all(np.isfinite(each).all() for each in state)
        return y if is_finite else np.full(self.n_outputs, np.nan), state

    def follow(self, tensors: Any) -> Array:
        """The predictions for consecutive tensors, from a fresh state."""
        state, predictions = self.fresh_state(), []
        for tensor in tensors:
            y, state = self.step(tensor, state)
            predictions.append(y)
        return np.array(predictions, float)


@dataclass(frozen=True, eq=False)
class Network(LinearReadout, Part, kind="onnx network"):
    """y = graph(x) @ matrix + offset. The graph gave `example_outputs` for `example_tensors`."""

    content: Annotated[Array, Shape("bytes", dtypes=(np.uint8,)), Longest(MOST_GRAPH_BYTES)]
    example_tensors: Annotated[Array, Shape("examples", "any", "any", "any"), Longest(N_EXAMPLES)]
    example_outputs: Annotated[Array, Shape("examples", "own")]
    matrix: Annotated[Array, Shape("own", "outputs")]
    offset: Annotated[Array, Shape("outputs")]

    @classmethod
    def of(cls, content: bytes, tensors: Array) -> Self:
        """The first of these consecutive `tensors` become its examples."""
        examples = np.ascontiguousarray(tensors[:N_EXAMPLES], np.float32)
        outputs = Graph(content, examples.shape[1:]).follow(examples)
        require_finite(outputs)
        n = outputs.shape[1]
        return cls(np.frombuffer(content, np.uint8), examples, outputs, np.eye(n), np.zeros(n))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.example_tensors.shape[1:]

    @property
    def n_outputs(self) -> int:
        return len(self.offset)

    @cached_property
    def graph(self) -> Graph:
        """It has repeated its examples."""
        graph, expected = Graph(self.content.tobytes(), self.shape), self.example_outputs
        found, tolerance = graph.follow(self.example_tensors), _TOLERANCE * np.abs(expected).max()
        if found.shape != expected.shape or not np.allclose(found, expected, 0, tolerance):
            raise ModelError(
                "The network no longer gives the outputs that were stored with it. Restore the "
                "model from a copy, or use the release of onnxruntime that it was made with."
            )
        return graph

    @cached_property
    def step_seconds(self) -> float:
        """The least of a few tries, so that a busy moment does not count."""
        graph, times = self.graph, []
        for tensor in self.example_tensors:
            began = time.perf_counter()
            graph.step(tensor, graph.fresh_state())
            times.append(time.perf_counter() - began)
        return min(times)

    def step(self, tensor: Array, state: State | None) -> tuple[Array, State]:
        """With `None`, from a fresh state."""
        y, state = self.graph.step(tensor, state or self.graph.fresh_state())
        return y @ self.matrix + self.offset, state

    def followed_by(self, matrix: Array, offset: Array) -> Self:
        return replace(self, matrix=self.matrix @ matrix, offset=self.offset @ matrix + offset)

    def _predict(self, X: Array) -> Array:
        """Each tensor stands alone. A recurrent network that takes bins is run through its bins."""
        graph = self.graph
        is_recurrent = graph.takes_newest_bin and graph.fresh_state()
        ends = range(1, self.shape[-1] + 1) if is_recurrent else [self.shape[-1]]
        found = [graph.follow(tensor[..., :end] for end in ends)[-1] for tensor in X]
        return np.asarray(np.array(found) @ self.matrix + self.offset)

    def __getstate__(self) -> dict[str, Any]:
        """onnxruntime's session cannot pass to another process."""
        return {name: value for name, value in vars(self).items() if name != "graph"}


def require_finite(outputs: Array) -> None:
    if not np.isfinite(outputs).all():
        raise ModelError(
            "The network fails on the model's features, or gives NaN or infinite values. Check its "
            "weights, and any division by the deviation of a bad channel, which is 0."
        )


def _takes_newest_bin(taken: tuple[int, ...], tensor: tuple[int, ...]) -> bool:
    """Either may be flattened, and axes of length 1 do not count."""

    def fits(shape: tuple[int, ...]) -> bool:
        own = [size for size in taken if size != 1]
        return any(own == [n for n in way if n != 1] for way in (shape, [math.prod(shape)]))

    if not (fits(tensor) or fits(tensor[:-1])):
        raise ModelError(
            f"The network's first input has the shape {taken}. Make it the model's tensor, "
            f"{(1, *tensor)}, or its newest bin, {(1, *tensor[:-1])}; either may be flattened. "
            "Train the network on this model's own features."
        )
    return not fits(tensor)


def _session_for(model: Any) -> Any:
    """It gets the graph as we have checked it, and not the file's own bytes."""
    runtime = onnx_package("onnxruntime")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        return runtime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
    except Exception as error:
        raise ModelError(
            f"onnxruntime cannot run the network ({error}). Upgrade it, or export the network for "
            "an earlier opset."
        ) from error
