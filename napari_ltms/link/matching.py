"""The best one-to-one choice among scored pairs, and how narrowly each pair won."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from napari_ltms.arrays import Floats
from napari_ltms.link.detections import Indices


def best_matching(rows: Indices, columns: Indices, gains: Floats) -> Indices:
    """The indices of the pairs with the greatest total gain. No pair may be listed twice."""
    worthy = np.flatnonzero(gains > 0)
    if not len(worthy):
        return worthy
    rows, columns = (np.unique(ids[worthy], return_inverse=True)[1] for ids in (rows, columns))
    height, width = rows.max() + 1, columns.max() + 1
    # Each row also gets a column of its own, to stay unmatched in. A weight of zero is no edge.
    alone = np.arange(height)
    weights = np.concatenate([gains[worthy] + 1, np.ones(height)])
    graph = sparse.csr_array((weights, (np.append(rows, alone), np.append(columns, width + alone))))
    _, chosen = min_weight_full_bipartite_matching(graph, maximize=True)
    return worthy[chosen[rows] == columns]


def margins(rows: Indices, columns: Indices, gains: Floats, chosen: Indices) -> Floats:
    """The loss in giving up each chosen pair: for nothing, for another partner, or in a swap."""
    gain = dict(zip(zip(rows.tolist(), columns.tolist(), strict=True), gains.tolist(), strict=True))
    column_of = dict(zip(rows[chosen].tolist(), columns[chosen].tolist(), strict=True))
    row_of = {column: row for row, column in column_of.items()}
    margin = {row: gain[row, column] for row, column in column_of.items()}
    for (row, column), value in gain.items():
        rival, own = row_of.get(column, -1), column_of.get(row, -1)
        if rival != row:
            given_up = gain.get((row, own), 0) + gain.get((rival, column), 0)
            loss = given_up - value - max(gain.get((rival, own), 0), 0)
            for each in {row, rival} & margin.keys():
                margin[each] = min(margin[each], loss)
    return np.array(list(margin.values())).clip(0)
