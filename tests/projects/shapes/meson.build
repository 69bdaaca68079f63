project('shapes', 'c', default_options: ['buildtype=release', 'werror=true'])
assert(meson.get_compiler('c').has_function('printf'), 'a probe failed')

headers = include_directories('include')
areas = static_library('areas', 'lib/areas.c', include_directories: headers)
util = shared_library('util', 'lib/util.c', include_directories: headers)
executable('shapes', 'app/main.c', 'app/util.c', include_directories: headers,
           link_with: [areas, util])
