"""Other people's regressors, as baselines. Each takes scaled tensors in time order.

They are (x, y, x_test) to predictions, with x shaped (rows, *modes, lags).
"""

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

from rtdecode._core.scores import mean_r, standardised
from rtdecode.estimators.tuning import blocked_folds

GAP = 50  # rows, as in AutoKTPLS


def flat(x):
    return x.reshape(len(x), -1)


def ridge(x, y, x_test):
    x, alphas = flat(x), len(x) * np.logspace(-2, 3, 6)

    def predictions(train, test):
        """One fit serves every strength, each on a copy of the targets."""
        fitted = Ridge(np.repeat(alphas, y.shape[1]), solver="cholesky").fit(
            x[train], np.tile(y[train], len(alphas))
        )
        return fitted.predict(test).reshape(len(test), len(alphas), -1)

    held_out = np.concatenate([predictions(a, x[b]) for a, b in blocked_folds(len(x), 5, GAP)])
    best = max(range(len(alphas)), key=lambda i: mean_r(held_out[:, i], y))
    return Ridge(alphas[best]).fit(x, y).predict(flat(x_test)).reshape(len(x_test), -1)


def boosting(x, y, x_test):
    """scikit-learn's defaults, with a tenth of the features tried at each split."""
    model = HistGradientBoostingRegressor(max_features=0.1, early_stopping=False, random_state=0)
    return np.column_stack([model.fit(flat(x), target).predict(flat(x_test)) for target in y.T])


def gru(x, y, x_test, width=48, span=60, steps=1500):
    """A causal recurrent network on each row's newest lag, stopped early on the last fifth."""
    import torch

    torch.manual_seed(0)
    inputs, test = (torch.tensor(flat(part[..., -1]), dtype=torch.float32) for part in (x, x_test))
    targets, n = torch.tensor(standardised(y), dtype=torch.float32), len(x) * 4 // 5
    drop, mix = torch.nn.Dropout(0.2), torch.nn.Linear(inputs.shape[1], width)
    memory, read = torch.nn.GRU(width, width, batch_first=True), torch.nn.Linear(width, y.shape[1])
    layers = torch.nn.ModuleList([drop, mix, memory, read])
    optimiser = torch.optim.AdamW(layers.parameters(), 2e-3, weight_decay=0.05)

    def run(sequences):
        return read(memory(mix(drop(sequences)))[0])

    best_r, best = -np.inf, None
    for step in range(1, steps + 1):
        rows = torch.randint(n - GAP - span, (16, 1)) + torch.arange(span)
        layers.train()
        optimiser.zero_grad()
        sparsity = 3e-3 * mix.weight.norm(dim=0).sum()  # lets it ignore most features
        (torch.nn.functional.mse_loss(run(inputs[rows]), targets[rows]) + sparsity).backward()
        optimiser.step()
        if step % 50 == 0:
            layers.eval()
            with torch.no_grad():
                if (r := mean_r(run(inputs[None, n:])[0].numpy(), y[n:])) > best_r:
                    best_r, best = r, run(test[None])[0].numpy()
    return best


PEERS = {"ridge": ridge, "boosting": boosting, "gru": gru}
