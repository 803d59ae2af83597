# Guests for the StatefulSet beside this file. They keep nothing, so they suit spot nodes and an autoscaler. See ../guests.md.

apiVersion: apps/v1
kind: Deployment
metadata:
  name: mrpeer-guests
spec:
  replicas: 2
  selector:
    # Not the StatefulSet's label, or its Service and its disruption budget would count these pods.
    matchLabels: { app: mrpeer-guest }
  template:
    metadata:
      labels: { app: mrpeer-guest }
    spec:
      automountServiceAccountToken: false
      # A guest has nothing to hand over.
      terminationGracePeriodSeconds: 5
      # Gives the pod an init process, which reaps whatever a killed task had started.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
      containers:
        - name: mrpeer
          image: mrpeer:0.1.0
          args:
            - start
            - --guest
            - --join=mrpeer-0.mrpeer:7400,mrpeer-1.mrpeer:7400,mrpeer-2.mrpeer:7400
            - --http=0.0.0.0:7480
            - --slots=2
          env:
            - { name: MRPEER_KEY_FILE, value: /etc/mrpeer/key }
          ports:
            - { name: http, containerPort: 7480 }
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
        - name: data
          emptyDir: {}
        - name: key
          secret: { secretName: mrpeer, defaultMode: 0440 }
