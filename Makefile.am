# One Makefile builds everything. Each part has its rules in a local.am.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir) -I$(top_srcdir)/include $(PMIX_CFLAGS) $(HWLOC_CFLAGS) \
	$(JSON_CFLAGS) $(SIMDJSON_CFLAGS) $(YAML_CFLAGS) $(SQLITE_CFLAGS) $(FMT_CFLAGS) $(SPDLOG_CFLAGS) \
	$(ZMQ_CFLAGS) $(EVENT_CFLAGS)
AM_CFLAGS = -std=gnu99 $(WARNINGS)
cxx_flags = -std=c++20 -fvisibility=hidden -fvisibility-inlines-hidden $(WARNINGS) $(CXX_WARNINGS)
AM_CXXFLAGS = $(cxx_flags)

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
pkglib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
TESTS =
CLEANFILES =
EXTRA_DIST = CONTRIBUTING.md LICENSE NEWS.md docs quickstart

override CXXFLAGS += $(if $(filter tools/%,$@),$(TOOLS_CXXFLAGS))

# With -fPIC everywhere, one precompiled header serves libraries and programs alike.
if PCH
AM_CXXFLAGS += -fPIC -include precompiled.hpp -Winvalid-pch
BUILT_SOURCES = precompiled.hpp.gch
CLEANFILES += precompiled.hpp.gch
precompiled.hpp.gch: precompiled.hpp config.status
	$(AM_V_GEN)$(CXX) $(AM_CPPFLAGS) $(CPPFLAGS) $(cxx_flags) -fPIC $(CXXFLAGS) -c -x c++-header -o $@ $<
endif

# Most of a file's compile time goes to templates that its neighbours use too. So the source
# FOLDER.cc stands for all the .cpp files in and below that folder, compiled as one unit. A file
# that a list names is left out, and so is a folder that has a unit of its own.
units = $(filter %.cc,$(SOURCES))
in_source = $(sort $(shell cd $(srcdir) && find $1))
code_folders = attrs matcher plugin test tools
files_of = $(filter-out $(SOURCES) $(addsuffix /%,$(basename $(filter $1/%,$(units)))), \
	$(call in_source,$1 -name '*.cpp'))
$(units): %.cc: $(addprefix $(srcdir)/,$(addsuffix /.,$(call in_source,$(code_folders) -type d)))
	@$(MKDIR_P) $(@D) && printf '#include "%s"\n' $(call files_of,$*) >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
CLEANFILES += $(units)
EXTRA_DIST += precompiled.hpp $(call in_source,$(code_folders) -name '*.[ch]pp')

# ALLOT_SHARED, if set, names a folder of real machines' files for the tests to read too.
AM_TESTS_ENVIRONMENT = export ALLOT_SRCDIR='$(abs_top_srcdir)' ALLOT_BUILDDIR='$(abs_top_builddir)' \
	PYTHONPATH='$(abs_top_srcdir)/python';

include include/local.am
include matcher/local.am
include attrs/local.am
include plugin/local.am
include tools/command/local.am
include tools/process/local.am
include tools/events/local.am
include tools/net/local.am
include tools/secret/local.am
include tools/rendezvous/local.am
include tools/pmix/local.am
include tools/gpus/local.am
include tools/ranks/local.am
include tools/batch/local.am
include tools/wire/local.am
include tools/journal/local.am
include tools/worker/local.am
include tools/mpi/local.am
include tools/dispatch/local.am
include tools/parent/local.am
include tools/host/local.am
include tools/gate/local.am
include tools/server/local.am
include tools/relay/local.am
include tools/attach/local.am
include tools/allotd/local.am
include tools/client/local.am
include tools/cli/local.am
include tools/preload/local.am
include tools/preload/client/local.am
include tools/compat/mpirun/local.am
include tools/compat/server/local.am
include examples/local.am
include examples/clusters/local.am
include share/local.am
include examples/jobspecs/local.am
include test/support/local.am
include test/proof/local.am
include test/docs/local.am
include test/attrs/local.am
include test/plugin/local.am
include test/queue/local.am
include test/e2e/local.am
include test/launchers/local.am
include python/local.am
include examples/python/local.am
include examples/slurm/local.am
include test/config/local.am
include test/steps/local.am
include test/growth/local.am
include test/slurm/local.am
include test/malleable/local.am
include test/sweep/local.am
include test/guest/local.am
include test/python/local.am
include test/workers/local.am
include test/compat/local.am
include test/upstream/local.am
include test/packaging/local.am
include packaging/local.am
include test/bench/local.am
include test/fuzz/local.am
include test/matcher/language/local.am
include test/matcher/cluster/local.am
include test/matcher/search/local.am
include test/matcher/write/local.am
