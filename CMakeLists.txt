cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(NonrigidRegistration)

# The repository's address is scm_url in NonrigidRegistration.json. The Extensions Index reads this file
# without CMake, so the addresses of the pictures must be written out. A test keeps them in step.
set(EXTENSION_HOMEPAGE "https://example.org/SlicerNonrigidRegistration")
set(EXTENSION_CONTRIBUTORS "The NonrigidRegistration contributors")
set(EXTENSION_DESCRIPTION "Fast, fold-free, nonrigid registration of images of any modality, with landmark error, overlap and a quality report. It needs nothing else installed.")
set(EXTENSION_ICONURL "https://example.org/SlicerNonrigidRegistration/raw/main/Resources/NonrigidRegistration.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/SlicerNonrigidRegistration/raw/main/Resources/Screenshots/registered.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(Shared)
add_subdirectory(JARegistration)
add_subdirectory(PSRRegistration)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
