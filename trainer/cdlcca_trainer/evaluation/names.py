"""The algorithms' names in results."""

OURS = "CD-LCCA"
NO_SOURCE = "CD-LCCA without source"
CD_SVD = "CD-SVD"
SD_SVD = "SD-SVD"
ITEM_MEANS = "Item means"
POPULARITY = "Popularity"
TRENDING = "Trending"
LITERAL = "Equation 4"

IN_THE_PAPER = OURS, CD_SVD, SD_SVD
