# Three peers, each with a name and a volume that outlive its pod. See ../operations.md.

apiVersion: v1
kind: Service
metadata:
  name: mrpeer
spec:
  clusterIP: None
  # No peer is ready without a master, so they must find each other first, also after a restart of all.
  publishNotReadyAddresses: true
  selector: { app: mrpeer }
  ports:
    - { name: peer, port: 7400 }
    - { name: http, port: 7480 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mrpeer
spec:
  # Do not add unhealthyPodEvictionPolicy: AlwaysAllow. A pod that is not ready may still be needed for a majority.
  maxUnavailable: 1
  selector:
    matchLabels: { app: mrpeer }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: mrpeer
spec:
  serviceName: mrpeer
  replicas: 3
  # In order, the first pod would never be ready, since it needs the others to elect a master.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: { app: mrpeer }
  template:
    metadata:
      labels: { app: mrpeer }
    spec:
      automountServiceAccountToken: false
      # A peer hands over its task outputs for up to 20 s, and then its vote.
      terminationGracePeriodSeconds: 30
      # Gives the pod an init process, which reaps whatever a killed task had started.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: mrpeer }
      containers:
        - name: mrpeer
          image: mrpeer:0.1.0
          args:
            - start
            - --listen=0.0.0.0:7400
            - --advertise=$(POD_NAME).mrpeer:7400
            - --join=mrpeer-0.mrpeer:7400,mrpeer-1.mrpeer:7400,mrpeer-2.mrpeer:7400
            - --http=0.0.0.0:7480
            - --slots=2
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - { name: MRPEER_KEY_FILE, value: /etc/mrpeer/key }
          ports:
            - { name: peer, containerPort: 7400 }
            - { name: http, containerPort: 7480 }
          # A rollout goes on to the next pod only when this one has caught up.
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            # Up to 3.5 GiB for each slot, and the rest for the peer. With less, each task gets less.
            requests: { cpu: "2", memory: 8Gi }
            limits: { memory: 8Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: key, mountPath: /etc/mrpeer, readOnly: true }
      volumes:
        - name: key
          secret: { secretName: mrpeer, defaultMode: 0440 }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 100Gi }
