CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js

$(BUILD)/obj/report/html/page_files.o: EXTRA_FLAGS += -DCHART_JS='"$(CHART_JS)"'
$(BUILD)/obj/report/html/page_files.o: $(CHART_JS) $(wildcard report/html/page/*)
