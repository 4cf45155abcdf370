$(HOSTS)/sweeps/gemm: private EXTRA_LIBS += -lclblast -lOpenCL
