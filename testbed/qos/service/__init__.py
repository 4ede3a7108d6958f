"""The prediction framework of the NFMF paper (section 3.2), over HTTP."""
