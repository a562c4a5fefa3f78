"""The papers' equations by plain recursion, in float64 NumPy, sharing no code with the product."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def affine(layer, x):
    return layer["kernel"].T @ x + layer["bias"]


def lstm(i, o, u, remembered):
    c = sigmoid(i) * np.tanh(u) + remembered
    return sigmoid(o) * np.tanh(c), c


def gelu(x):
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


def pooled(params, words):
    """The phrase's vector, and its words' hidden layers."""
    x = np.r_[np.mean(words, 0), np.max(words, 0), np.log(len(words))]
    return gelu(affine(params["V"], x)), words


def leaf(name, params, word):
    x = word["vector"]
    if name == "mvrnn":
        return np.tanh(x), np.eye(len(x)) + word["matrix"].T / len(x)
    if name == "treelstm":
        return lstm(*np.split(affine(params["W"], x), 3), 0)
    if name == "pool":
        return pooled(params, [gelu(affine(params["W"], x))])
    return (x, 1) if name == "vecavg" else (np.tanh(x), None)


def compose(name, params, left, right):
    (b, B), (c, C) = left, right
    x = np.concatenate([b, c])
    if name == "rnn":
        return np.tanh(affine(params["W"], x)), None
    if name == "rntn":
        return np.tanh([x @ V @ x for V in params["V"]] + affine(params["W"], x)), None
    if name == "mvrnn":
        p = np.tanh(affine(params["W"], np.concatenate([C @ b, B @ c])))
        return p, np.hstack([np.eye(len(b)) / 2 + half for half in params["W_M"]]) @ np.vstack(
            [B, C]
        )
    if name == "treelstm":
        i, o, u, f_left, f_right = np.split(affine(params["U"], x), 5)
        return lstm(i, o, u, sigmoid(f_left + 1) * B + sigmoid(f_right + 1) * C)
    if name == "pool":
        return pooled(params, B + C)
    return (B * b + C * c) / (B + C), B + C


def forward(name, params, tables, forest, ids, reconstruction=0.0):
    """Every node's logits in post-order, and the summed loss."""
    logits, losses = [], []

    def visit(tree):
        if len(tree) == 2:
            word = {key: table[ids[tree[1]]] for key, table in tables.items()}
            if "pretrained" in word:
                word["vector"] = (
                    word["vector"] + word["pretrained"] @ params["encoder"]["projection"]
                )
            state = leaf(name, params.get("composer"), word)
        else:
            left, right = visit(tree[1]), visit(tree[2])
            state = compose(name, params.get("composer"), left, right)
            if reconstruction:
                error = affine(params["composer"]["decoder"], state[0]) - np.r_[left[0], right[0]]
                losses.append(reconstruction * error @ error / 2)
        logits.append(z := affine(params["head"], state[0]))
        if tree[0] >= 0:
            losses.append(np.log(np.exp(z).sum()) - z[tree[0]])
        return state

    for tree in forest:
        visit(tree)
    return np.array(logits), sum(losses)
