"""Checking an ONNX graph before onnxruntime, which is native code, is given it.

A graph comes from a model file, and so is untrusted. It may name other files, loop, or ask for any
amount of memory. Here it must be one flat list of known operators, whose sizes are all known.
"""

import math
import os
from typing import Any

from rtdecode._core.errors import ModelError
from rtdecode._core.extras import import_optional
from rtdecode._core.words import listed

MOST_GRAPH_BYTES = 2**29

_MOST_NODES = 10_000
_MOST_VALUES = 2**25  # that one run computes, in all
_MOST_INFERENCES = 32

OPERATORS = {
    "": """
        Abs Add And ArgMax AveragePool BatchNormalization Cast CastLike Clip Concat Constant
        ConstantOfShape Conv Cos CumSum Div Dropout Einsum Elu Equal Erf Exp Expand Flatten GRU
        Gather Gelu Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GroupNormalization
        HardSigmoid HardSwish Identity InstanceNormalization LSTM LayerNormalization LeakyRelu Less
        LessOrEqual Log LogSoftmax MatMul Max MaxPool Mean Min Mish Mul Neg Not Or PRelu Pad Pow RNN
        Reciprocal ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum ReduceSumSquare Relu Reshape
        Selu Shape Sigmoid Sign Sin Slice Softmax Softplus Split Sqrt Squeeze Sub Sum Tanh Tile
        Transpose Unsqueeze Where
        """.split(),  # noqa: SIM905
    "ai.onnx.ml": """
        ArrayFeatureExtractor LinearRegressor Normalizer SVMRegressor Scaler TreeEnsemble
        TreeEnsembleRegressor
        """.split(),  # noqa: SIM905
}


def onnx_package(name: str, job: str = "An ONNX network") -> Any:
    """onnxruntime reports its use to its maker, unless it is told not to before it loads."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return import_optional(name, job, "onnx", ModelError)


def checked_graph(content: bytes) -> Any:
    """The model, with 1 for each size of its inputs that was left open."""
    onnx = onnx_package("onnx")
    try:
        model = onnx.load_model_from_string(content)
        _require_plain(model)
        _with_static_shapes(onnx, model)
    except ModelError:
        raise
    except Exception as error:  # protobuf and onnx each fail in many ways
        cause = " ".join(str(error).split())[:300]
        raise ModelError(f"The network is no valid ONNX ({cause}). Export it again.") from error
    return model


def inputs_of(model: Any) -> list[Any]:
    """Older exporters list the weights as inputs too."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def shape_of(value: Any) -> tuple[int, ...] | None:
    """`None` unless it is a tensor whose sizes are all known."""
    tensor = value.type.tensor_type
    sizes = [size.dim_value if size.HasField("dim_value") else -1 for size in tensor.shape.dim]
    return tuple(sizes) if tensor.HasField("shape") and min(sizes, default=0) >= 0 else None


def _require_plain(model: Any) -> None:
    graph = model.graph
    if not 0 < len(graph.node) <= _MOST_NODES:
        raise ModelError(f"The network has {len(graph.node)} nodes. Give it 1 to {_MOST_NODES:,}.")
    unlisted = {n.op_type for n in graph.node if n.op_type not in OPERATORS.get(n.domain, ())}
    if unlisted:
        raise ModelError(
            f"The network uses the operators {listed(sorted(unlisted))}, which are not allowed in "
            "a model file. Export it without loops, branches or custom operators."
        )
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    kinds = ("g", "graphs", "sparse_tensor", "sparse_tensors")
    is_nested = any(field.name in kinds for each in attributes for field, _ in each.ListFields())
    if is_nested or model.functions or model.training_info or graph.sparse_initializer:
        raise ModelError("The network has subgraphs, functions or sparse tensors. Export it flat.")
    tensors = [*graph.initializer, *(t for each in attributes for t in (each.t, *each.tensors))]
    if any(tensor.data_location or tensor.external_data for tensor in tensors):
        raise ModelError(
            "The network keeps its weights in another file. Export it as one: in PyTorch, with "
            "external_data=False."
        )


def _with_static_shapes(onnx: Any, model: Any) -> None:
    """The shapes that the file claims are dropped, and worked out from its inputs."""
    graph = model.graph
    del graph.value_info[:]
    for value in graph.output:
        value.type.tensor_type.ClearField("shape")
    for value in inputs_of(model):
        for size in value.type.tensor_type.shape.dim:
            size.dim_value = max(size.dim_value, 1)
    for _ in range(_MOST_INFERENCES):
        found = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer} | {
            value.name: shape
            for value in (*found.input, *found.output, *found.value_info)
            if (shape := shape_of(value)) is not None
        }
        unknown = [n for n in graph.node if not set(filter(None, n.output)) <= set(shapes)]
        own = {n.output[0]: shape for n in unknown if (shape := _shape_by_hand(n, shapes))}
        if not own:
            break
        for name, shape in own.items():
            value = onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            declared = [each for each in graph.output if each.name == name]
            (declared[0] if declared else graph.value_info.add()).CopyFrom(value)
    onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True)  # names any conflict
    if unknown or not all(value.name in shapes for value in (*graph.input, *graph.output)):
        where = f"its {unknown[0].op_type}" if unknown else "an input or an output"
        raise ModelError(
            f"The network's sizes cannot be worked out in advance, at {where}. Export it with "
            "fixed shapes, for one step."
        )
    computed = [
        *(v.name for v in inputs_of(model)),
        *(name for n in graph.node for name in n.output),
    ]
    if (n_values := sum(math.prod(shapes[name]) for name in computed if name)) > _MOST_VALUES:
        raise ModelError(
            f"One step of the network computes {n_values:,} values, and the limit is "
            f"{_MOST_VALUES:,}. Use a smaller one."
        )
    for value in graph.output:
        value.CopyFrom(next(each for each in found.output if each.name == value.name))


def _shape_by_hand(node: Any, shapes: dict[str, tuple[int, ...]]) -> tuple[int, ...] | None:
    """onnx has no rule for these operators of scikit-learn's."""
    if not (node.input and (shape := shapes.get(node.input[0]))):
        return None
    if node.op_type in ("Scaler", "Normalizer"):
        return shape
    if node.op_type in ("LinearRegressor", "SVMRegressor", "TreeEnsembleRegressor"):
        counts = [each.i for each in node.attribute if each.name in ("targets", "n_targets")]
        return shape[0], max([1, *counts])
    return None
