# scripts/package gives rpmbuild the files, built already, in $STAGE, and defines package_version and glibc_version.

# What RHEL 8's rpm reads, in FIPS mode too, whichever rpmbuild makes it.
%global _rpmformat 4
%global _binary_payload w6.gzdio
%global _binary_filedigest_algorithm 8
# The files go in as they were checked: the same bytes as in the other packages.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none

Name: durans
Version: %{package_version}
Release: 1
Summary: Fault-tolerant virtual GPU for CUDA and OpenCL programs
License: Apache-2.0
# The libraries are private. What they need is found from the files, such as libOpenCL.so.1, which any loader's package provides.
AutoProv: no
# Our libcublas links our libcublasLt, which no other package is to provide.
%global __requires_exclude ^libcublasLt
Requires: glibc >= %{glibc_version}
Requires(post): shadow-utils
Suggests: pocl
Suggests: clang >= 15
Suggests: llvm >= 15

%description
Durans runs an unmodified CUDA or OpenCL program so that when the device or its
driver fails, the program carries on and gets the results it would have got.

%install
cp -a "$STAGE"/. "$RPM_BUILD_ROOT"

# The scriptlets are the .deb's, called with dpkg's arguments. rpm's argument counts the versions that will be installed.
%post
if [ "$1" -gt 1 ]; then set -- configure upgrade; else set -- configure; fi
%include %{_sourcedir}/postinst

%preun
if [ "$1" -gt 0 ]; then set -- upgrade; else set -- remove; fi
%include %{_sourcedir}/prerm

%postun
if [ "$1" -gt 0 ]; then set -- upgrade; else set -- remove; fi
%include %{_sourcedir}/postrm

%files
%defattr(-, root, root)
%config(noreplace) /etc/default/durans
%dir /etc/durans
/usr/bin/durans
/usr/include/durans
/usr/lib/durans
/usr/lib/systemd/system/durans.service
/usr/share/durans
/usr/share/bash-completion/completions/durans
/usr/share/fish
/usr/share/zsh
%doc /usr/share/doc/durans
%doc /usr/share/man/man1/durans*.1.gz
%license /usr/share/licenses/durans
