# The product's image, with what its tests need besides. scripts/test builds it.
FROM hdl-gateway:dependencies AS test-tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ghdl-llvm docker-cli docker-compose git \
 && rm -rf /var/lib/apt/lists/*
ENV UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
COPY requirements/dev.txt requirements/vunit5.txt /requirements/
RUN /opt/build/bin/uv pip install --python /opt/venv --require-hashes -r /requirements/dev.txt \
 && python3 -m venv --without-pip /opt/vunit5 \
 && /opt/build/bin/uv pip install --python /opt/vunit5 --require-hashes -r /requirements/vunit5.txt

# Editable; scripts/test lays the rest of the checkout over this.
COPY . /source
RUN /opt/build/bin/uv pip install --python /opt/venv --no-deps --no-build-isolation -e /source
ENV RUFF_NO_CACHE=true MYPY_CACHE_DIR=/tmp/mypy \
    HYPOTHESIS_STORAGE_DIRECTORY=/tmp/hypothesis
WORKDIR /source
