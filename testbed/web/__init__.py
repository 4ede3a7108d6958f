"""The Flask apps: the participants' site and the researcher's dashboard."""
